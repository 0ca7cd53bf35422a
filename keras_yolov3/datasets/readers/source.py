"""The files that a dataset's path stands for, and the images that its annotations mean."""

# ruff: noqa: PTH112, PTH113, PTH117, PTH118, PTH120

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from keras_yolov3.datasets.readers.annotations import Annotations
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import SUFFIXES
from keras_yolov3.files.text import opens_with

log = logging.getLogger(__name__)

IMAGE_FOLDERS = ("images", "jpegimages")
_LABEL_FOLDERS = ("annotations", "labels")
_SPLIT = re.compile(
    r"(?<![a-z])(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)(?![a-z])"
)


@lru_cache(maxsize=4096)
def split_named(*names: str) -> str | None:
    """The split that the last telling name of a path speaks of: `valid`, `instances_val2017`."""
    matches = (_SPLIT.search(name.lower()) for name in reversed(names))
    return next((match[match.lastindex or 0] for match in matches if match), None)


def name_key(name: object) -> str:
    """A file's name without what differs between systems: letter case and Unicode form."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def walk(folder: Path) -> list[Path]:
    """Every visible file under a folder, in a fixed order. Links are followed, but not in loops."""
    files: list[Path] = []

    def visit(here: Path, above: frozenset[str]) -> None:
        if (real := os.path.realpath(here)) in above or not os.access(here, os.R_OK):
            return
        for item in sorted(os.scandir(here), key=lambda item: item.name):
            if item.name.startswith((".", "__MACOSX")):
                continue
            if item.is_dir():
                visit(here / item.name, above | {real})
            elif item.is_file():
                files.append(here / item.name)

    if folder.is_dir():
        visit(folder, frozenset())
    return files


class Source:
    """A dataset's folder, annotations folder or index file, with the folder of `--images`."""

    def __init__(self, path: Path, images: Path | None = None) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Expected a dataset's folder or index file.")
        if images and not images.is_dir():
            raise InputError(f"Expected a folder of images, but {images} is not a folder.")
        self.path = Path(os.path.normpath(path.absolute()))
        self.images = images and images.absolute()
        self.root = self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def tree(self) -> list[Path]:
        return walk(self.root)

    @cached_property
    def files(self) -> list[Path]:
        """The files that may hold annotations."""
        return [p for p in self.tree if not is_image(p)] if self.path.is_dir() else [self.path]

    def select(self, suffixes: Iterable[str], pattern: bytes = b"") -> list[Path]:
        """The files with one of the suffixes, and with the pattern near their start."""
        files = [path for path in self.files if path.suffix.lower() in suffixes]
        return [path for path in files if opens_with(path, pattern)] if pattern else files

    def split_of(self, path: Path) -> str | None:
        """The split that a folder or index file is named for.

        The dataset's own folder counts only if it is called just that, such as `valid`.
        """
        own = self.root.name if _is_split(self.root) else ""
        shared = _shared(self.root.parts, path.parts)
        return split_named(own if shared == len(self.root.parts) else "", *path.parts[shared:])

    def by_split(self, files: list[Path], notes: Annotations) -> list[tuple[Path, str]]:
        """Index files with their splits. An unnamed one beside `train` is likely a master copy."""
        splits = {file: self.split_of(file) for file in files}
        if "train" in splits.values():
            for file in [file for file in files if not splits[file]]:
                notes.report("unused file", file, None, "its name tells no split", "file left out")
                del splits[file]
        return [(file, split or "train") for file, split in splits.items()]

    def find_image(self, reference: str, file: Path) -> Path | None:
        """The image that an annotation file means by a name or by a path on another machine."""
        # With `os.path`, since `Path` is slow and raises on an overlong name.
        reference = reference.strip().replace("\\", "/")
        direct = os.path.join(self.images or file.parent, reference)
        if os.path.isfile(direct):
            return Path(direct)
        folder, _, name = name_key(reference).rpartition("/")
        found = self._by_stem.get(name) or self._by_stem.get(name.rpartition(".")[0], [])
        if folder.strip("./") and not os.path.isabs(reference):
            home = os.path.dirname(os.path.normpath(direct))
            if os.path.isdir(home):  # Then a namesake in another folder is a different image.
                found = [image for image in found if image.parent == Path(home)]
        if len(found) < 2:
            return found[0] if found else None
        ranks = [self._likeness(image, reference, file) for image in found]
        best, *rivals = [image for image, r in zip(found, ranks, strict=True) if r == max(ranks)]
        if rivals:
            raise InputError(
                f"{file} names the image {reference!r}, which may be {best} or {rivals[0]}. "
                "Pass --images with the right folder."
            )
        return best

    def find_own_image(self, reference: str, file: Path) -> Path | None:
        """The image of a file that labels just one. A namesake in another split is not it."""
        image = self.find_image(reference, file)
        splits = {self.split_of(path.parent) for path in (file, image or file)}
        return image if len(splits - {None}) < 2 else None

    def folders(self, images: Iterable[Path]) -> list[Path]:
        """The folders that a dataset with these images lives in.

        That of an index file is one only if it holds images too, as a project's own need not.
        """
        homes = {image.parent for image in images}
        if self.path.is_dir() or any(home.is_relative_to(self.root) for home in homes):
            homes.add(self.root)
        above, depth = self.root.parent, len(self.root.parent.parts)
        beside = {home.parts[depth].lower() for home in homes if above in home.parents}
        if self.root.name.lower() in _LABEL_FOLDERS and not beside.isdisjoint(IMAGE_FOLDERS):
            homes.add(above)
        return sorted(home for home in homes if homes.isdisjoint(home.parents))

    def _likeness(self, image: Path, reference: str, file: Path) -> tuple[int, ...]:
        written, actual = name_key(reference).split("/"), name_key(image.as_posix()).split("/")
        return (
            _shared(written[-2::-1], actual[-2::-1]),
            self.split_of(image.parent) == self.split_of(file),
            len(set(image.parts) & {*file.parts, file.stem}),
            any(folder in actual for folder in IMAGE_FOLDERS),
            written[-1] == actual[-1],
        )

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        images = defaultdict(list)
        for path in filter(is_image, walk(self.images) if self.images else self._near()):
            images[name_key(path.stem)].append(path)
        return images

    def _near(self) -> list[Path]:
        """The dataset's files or, if no image is among them, those of image folders close by."""
        if any(map(is_image, self.tree)):
            return self.tree
        for depth, parent in enumerate(self.root.parents[:2]):
            folders = [
                folder
                for folder in sorted(parent.glob("*/"))
                if folder.name.lower() in IMAGE_FOLDERS or (depth == 0 and _is_split(folder))
            ]
            if images := [path for folder in folders for path in walk(folder) if is_image(path)]:
                log.info("Looking for the images in %s.", ", ".join(map(str, folders)))
                return images
        return []


def _is_split(folder: Path) -> bool:
    """Whether a folder is called just `valid`, `train2017` or the like."""
    return bool(_SPLIT.fullmatch(folder.name.lower().rstrip("0123456789")))


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many leading parts two paths have in common."""
    return [*map(str.__eq__, first, second), False].index(False)
