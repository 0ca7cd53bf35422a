"""Where the paths in a `data.yaml`, a `.data` or a list of images lead.

They were written from another working folder, on another machine, or before the dataset was copied.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from keras_yolov3.datasets.finding.names import split_word
from keras_yolov3.datasets.finding.source import IMAGE_FOLDERS, files_in, is_image, listing, normal

_ULTRALYTICS_FOLDERS = (".config", "Library/Application Support", "AppData/Roaming")


class IndexPaths:
    """The files beside the index come first, so a copy never reads its original's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._moved: set[PureWindowsPath] = set()
        """Folders that paths go through, and that stand for the index's own."""

    def locate(self, written: PureWindowsPath, beside: Path, moves: bool = True) -> Path | None:
        """The list or the folder of images that a path means, in a file in the folder `beside`.

        Unless it `moves`, a path that leads somewhere is moved only as an earlier one was.
        """
        was_moved = not self._moved.isdisjoint(written.parents)
        literal = next(filter(_exists, self._as_written(written, beside)), None)
        if literal and (literal.is_relative_to(self.folder) or not (moves or was_moved)):
            return literal
        names = written.parts[bool(written.anchor) :]
        for start in range(len(names) + 1):
            if any(map(split_word, names[-2:])) and not any(map(split_word, names[start:])):
                break  # what is left could be any split's
            for base in dict.fromkeys([beside, self.folder]):
                twin = normal(base.joinpath(*names[start:]))
                if ".." not in names[start:] and _has_labels(twin):
                    self._moved.add(PureWindowsPath(written.anchor, *names[:start]))
                    return twin
        return None if was_moved else literal

    def _as_written(self, written: PureWindowsPath, beside: Path) -> Iterator[Path]:
        path = Path(written.as_posix())
        anchors = [beside, self.folder, self.folder.parent, Path.cwd()]
        homes = (anchor / "datasets" for anchor in [*anchors[1:], Path.cwd().parent])
        for base in *anchors, *homes, *_ultralytics_datasets():
            yield normal(base / path)


def labels_of(folder: Path) -> Path:
    return _parallel(folder, IMAGE_FOLDERS, ("labels",))


def images_of(folder: Path) -> Path:
    beside = any(is_image(item.name) for item in listing(folder))
    return folder if beside else _parallel(folder, ("labels",), IMAGE_FOLDERS)


def _parallel(folder: Path, old: tuple[str, ...], new: tuple[str, ...]) -> Path:
    """The folder with its last part among `old` changed to one among `new`; else itself."""
    parts = folder.parts
    for at in reversed(range(len(parts))):
        if parts[at].lower() in old:
            spellings = (spell(name) for name in new for spell in (str, str.title, str.upper))
            twins = (Path(*parts[:at], n, *parts[at + 1 :]) for n in [*spellings, "JPEGImages"])
            found = (twin for twin in twins if twin.parts[at].lower() in new)
            return next(filter(os.path.isdir, found), folder)
    return folder


def _exists(path: Path) -> bool:
    return any(map(os.path.exists, [path, labels_of(path)]))


def _has_labels(path: Path) -> bool:
    """Whether it is a list, or a folder with label files at most one level down."""
    labels = labels_of(path)
    folders = (labels, *(labels / item.name for item in listing(labels)))
    files = (file for folder in folders for file in files_in(folder))
    return os.path.isfile(path) or any(file.suffix.lower() == ".txt" for file in files)  # noqa: PTH113


def _ultralytics_datasets() -> Iterator[Path]:
    """The folder that Ultralytics' settings have a relative `path` start from."""
    homes = [Path.home() / folder for folder in _ULTRALYTICS_FOLDERS]
    for home in filter(None, [os.environ.get("YOLO_CONFIG_DIR"), *homes]):
        with suppress(OSError, ValueError, KeyError, TypeError):
            settings = Path(home, "Ultralytics", "settings.json")
            yield Path(json.loads(settings.read_bytes())["datasets_dir"])
