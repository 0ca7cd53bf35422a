"""The files that a dataset's path stands for."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from keras_yolov3.datasets.finding.names import is_bare_split, is_part_of_dataset
from keras_yolov3.datasets.finding.prelabelled import listed_photos
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import SUFFIXES
from keras_yolov3.files.ledger import Ledger
from keras_yolov3.files.text import opens_with

IMAGE_FOLDERS = ("images", "jpegimages")
_LABEL_FOLDERS = ("annotations", "labels")


def is_image(path: Path | str) -> bool:
    return f".{str(path).rpartition('.')[2].lower()}" in SUFFIXES


def listing(folder: Path) -> list[os.DirEntry]:
    """A folder's visible items in a fixed order, or none if it cannot be listed."""
    try:
        items = [item for item in os.scandir(folder) if not item.name.startswith((".", "__MACOSX"))]
    except (OSError, ValueError):
        return []
    return sorted(items, key=lambda item: item.name)


def files_in(folder: Path) -> list[Path]:
    return [folder / item.name for item in listing(folder) if item.is_file()]


def by_folder(files: Iterable[Path]) -> dict[Path, list[Path]]:
    """The files of each folder. Asking each for its `parent` takes five times as long."""
    groups = defaultdict(list)
    for file in files:
        groups[file.parts[:-1]].append(file)
    return {Path(*parts): members for parts, members in groups.items()}


def walk(folder: Path, with_broken_links: bool = False) -> list[Path]:
    """Every visible file under a folder, in a fixed order. Links are followed, but not in loops."""

    def visit(here: Path, above: frozenset[str]) -> Iterator[Path]:
        if (real := os.path.realpath(here)) not in above:
            for item in listing(here):
                if item.is_dir():
                    yield from visit(here / item.name, above | {real})
                elif item.is_file() or (with_broken_links and item.is_symlink()):
                    yield here / item.name

    return list(visit(folder, frozenset()))


def normal(path: Path) -> Path:
    """Absolute and without `..`, but with its links as they are."""
    return Path(os.path.normpath(path.absolute()))


def enclosing(folder: Path) -> list[Path]:
    """The folders above one such as `valid/labels`, up to that of the dataset that it is in."""
    above = []
    while is_part_of_dataset(folder.name):
        above.append(folder := folder.parent)
    return above


class Source:
    """A dataset's folder, annotations folder or index file, with what the user says is its."""

    def __init__(
        self, path: Path, images: Path | None = None, class_list: Path | None = None
    ) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Expected a dataset's folder or index file.")
        if images and not images.is_dir():
            raise InputError(f"Expected a folder of images, but {images} is not a folder.")
        self.path, self.images, self.class_list = (
            normal(path),
            images and normal(images),
            class_list,
        )
        self.is_folder = self.path.is_dir()
        self.root = self.path if self.is_folder else self.path.parent
        listed = [] if images else listed_photos(self.root)
        if listed and self._is_all_from_detect():
            self.photos, self.images = listed, Path(os.path.commonpath(p.parent for p in listed))

    def _is_all_from_detect(self) -> bool:
        """Labels may have been corrected since. The pictures have boxes drawn on them."""
        ledger = Ledger(self.root)
        return all(map(ledger.lists, self.tree)) and all(map(ledger.vouches_for, self.photos))

    @cached_property
    def tree(self) -> list[Path]:
        return walk(self.root)

    @cached_property
    def files(self) -> list[Path]:
        """The files that may hold annotations."""
        return [p for p in self.tree if not is_image(p.name)] if self.is_folder else [self.path]

    @cached_property
    def photos(self) -> list[Path]:
        """The dataset's own image files, or those under `images`."""
        return [p for p in (walk(self.images) if self.images else self.tree) if is_image(p.name)]

    def select(self, suffixes: Collection[str], pattern: bytes = b"") -> list[Path]:
        """The files with one of the suffixes, and with the pattern near their start."""
        files = [path for path in self.files if path.suffix.lower() in suffixes]
        return [path for path in files if opens_with(path, pattern)] if pattern else files

    def photo_pools(self) -> Iterator[tuple[Path, list[Path]]]:
        """Images to search, each lot after its top folder: the dataset's, then those close by."""
        yield self.images or self.root, self.photos
        for depth, parent in enumerate([] if self.images else self.root.parents[:2]):
            folders = [
                parent / item.name
                for item in listing(parent)
                if item.name.lower() in IMAGE_FOLDERS or (depth == 0 and is_bare_split(item.name))
            ]
            yield parent, [path for folder in folders for path in walk(folder) if is_image(path)]

    def shown(self, path: Path) -> str:
        """A path as short as it can be for a reader who knows the dataset's."""
        inside = path != self.root and path.is_relative_to(self.root)
        return str(path.relative_to(self.root) if inside else path)

    def folders(self, homes: Iterable[Path]) -> list[Path]:
        """The folders that a dataset lives in, given those of its images.

        That of an index file is one only if it holds images too, as a project's own need not.
        """
        homes = set(homes)
        if self.is_folder or any(home.is_relative_to(self.root) for home in homes):
            homes.add(self.root)
        above, depth = self.root.parent, len(self.root.parent.parts)
        beside = {home.parts[depth].lower() for home in homes if above in home.parents}
        if self.root.name.lower() in _LABEL_FOLDERS and not beside.isdisjoint(IMAGE_FOLDERS):
            homes.add(above)
        return sorted(home for home in homes if homes.isdisjoint(home.parents))


def below(top: Path, folder: Path) -> tuple[str, ...]:
    """The names in a folder's path after those that it shares with `top`."""
    shared = [*map(str.__eq__, top.parts, folder.parts), False].index(False)
    return folder.parts[shared:]
