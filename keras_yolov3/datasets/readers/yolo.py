"""YOLO text: a file of `class cx cy w h` an image, under a `data.yaml`, a `.data` or neither."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from keras_yolov3.datasets.readers import class_lists
from keras_yolov3.datasets.readers.annotations import Annotations, Entry, Row
from keras_yolov3.datasets.readers.source import (
    IMAGE_FOLDERS,
    Source,
    is_image,
    name_key,
    split_named,
    walk,
)
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import (
    LINE_START,
    MAX_LABEL_BYTES,
    MAX_SETTINGS_BYTES,
    opens_with,
    read_lines,
)

_ROW = LINE_START + rb"\d[\d.]*([ \t]+[-+.,\de]+){4}"


class _Index(NamedTuple):
    """What a `data.yaml` or a `.data` says."""

    classes: dict[int, str]
    places: list[tuple[str, str]]
    """A split, and a folder or a list of its images."""
    bases: list[Path]
    """Folders that the places may be relative to."""
    keypoints: bool = False


class _Pair(NamedTuple):
    image: Path
    """Where the image should be."""
    label: Path | None


def find(source: Source) -> list[Path]:
    """The index file, or else the label files."""
    return (
        source.select(class_lists.YAML_SUFFIXES, class_lists.YAML_MARK)
        or source.select([".data"], LINE_START + rb"(train|valid)\s*=")
        or source.select([".txt"], _ROW)
    )


def is_label_file(path: Path) -> bool:
    """Whether a text file has rows of boxes."""
    return opens_with(path, _ROW)


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    if files[0].suffix.lower() == ".txt":
        index = _Index(class_lists.numbered_classes(source), [], [])
    elif len(files) > 1:
        raise InputError(f"Both {files[0]} and {files[1]} describe a dataset. Pass one of them.")
    else:
        index = _read_index(files[0], source)
    notes.class_names += index.classes.values()

    splits: dict[str, list[_Pair]] = {}
    for split, written in index.places:
        if place := _locate(written, index.bases):
            pairs = _in_list(place, index.bases) if place.is_file() else _in_folder(place)
            splits.setdefault(split, []).extend(pairs)
        elif split == "train":
            raise InputError(f"{files[0]} puts train in {written!r}, which does not exist.")
        else:
            message = f"{written!r} does not exist"
            notes.report("missing split", files[0], None, message, f"not read as {split}")

    named, used = set(splits), {pair.label for pairs in splits.values() for pair in pairs}
    for split, pair in _unindexed(source, used, named):
        splits.setdefault(split, []).append(pair)
    for split in splits:
        for pair in splits[split]:
            _add(pair, split, index, source, notes)


def _read_index(file: Path, source: Source) -> _Index:
    if file.suffix.lower() in class_lists.YAML_SUFFIXES:
        data = class_lists.read_yaml(file)
        given = {"train": data.train, "val": data.val or data.valid or data.validation}
        places = [
            (split, place)
            for split, value in (given | {"test": data.test}).items()
            for place in ([value] if isinstance(value, str) else value)
            if place not in ("", "null", "~")
        ]
        bases = [file.parent / data.path, file.parent]
        return _Index(data.classes, places, bases, keypoints=bool(data.kpt_shape))
    lines = (line.partition("=") for _, line in read_lines(file, MAX_SETTINGS_BYTES))
    settings = {key.strip().lower(): value.strip() for key, _, value in lines if key[:1] != "#"}
    names = _locate(settings.get("names", ""), [file.parent])
    classes = class_lists.read_names(names) if names else class_lists.numbered_classes(source)
    places = [(split, place) for key, place in settings.items() if (split := split_named(key))]
    return _Index(classes, places, [file.parent])


def _guesses(written: str, bases: list[Path]) -> Iterator[Path]:
    """Where a path may lead. Tools write them from another working folder, or another machine.

    Roboflow's `../train/images` means `train/images`, and Darknet's `data/x` often means `x`.
    """
    path = PurePosixPath(written.replace("\\", "/"))
    tails = [path.parts[start:] for start in range(len(path.parts))]
    if path.parts[:1] == ("..",):
        tails.insert(0, tuple(part for part in path.parts if part != ".."))
    for tail in tails:
        for base in bases:
            yield Path(os.path.normpath(base.joinpath(*tail)))


def _locate(written: str, bases: list[Path]) -> Path | None:
    """The file or folder that a path means. A folder of images counts if its labels are there."""
    guesses = _guesses(written, bases)
    return next((p for p in guesses if any(map(os.path.exists, [p, labels_of(p)]))), None)


def _parallel(folder: Path, old: tuple[str, ...], new: tuple[str, ...]) -> Path:
    """The folder with its last part among `old` changed to one among `new`; else itself."""
    parts = folder.parts
    for at in reversed(range(len(parts))):
        if parts[at].lower() in old:
            siblings = sorted(Path(*parts[:at]).glob("*/"))
            twins = (p.joinpath(*parts[at + 1 :]) for p in siblings if p.name.lower() in new)
            return next(filter(os.path.isdir, twins), folder)
    return folder


def labels_of(folder: Path) -> Path:
    return _parallel(folder, IMAGE_FOLDERS, ("labels",))


def images_of(folder: Path) -> Path:
    beside = any(map(is_image, folder.iterdir()))
    return folder if beside else _parallel(folder, ("labels",), IMAGE_FOLDERS)


def label_files(folder: Path) -> dict[str, Path]:
    """The text files in and parallel to an images folder, by stem."""
    files = (p for place in (folder, labels_of(folder)) for p in sorted(place.glob("[!.]*")))
    return {name_key(file.stem): file for file in files if file.suffix.lower() == ".txt"}


def _in_folder(top: Path) -> Iterator[_Pair]:
    """The images under a folder, and the label files that have none."""
    folders = {file.parent for file in walk(top) or walk(labels_of(top))}
    for folder in sorted(set(map(images_of, folders))):
        yield from _paired(folder)


def _paired(folder: Path) -> Iterator[_Pair]:
    labels = label_files(folder)
    images = list(filter(is_image, sorted(folder.glob("[!.]*"))))
    yield from (_Pair(image, labels.get(name_key(image.stem))) for image in images)
    for stem in sorted(labels.keys() - {name_key(image.stem) for image in images}):
        if opens_with(labels[stem], _ROW + rb"|\A\s*\Z"):
            yield _Pair(folder / labels[stem].stem, labels[stem])


def _in_list(listing: Path, bases: list[Path]) -> Iterator[_Pair]:
    @cache
    def home(written: str) -> tuple[Path, dict[str, Path]]:
        folder = _locate(written, [listing.parent, *bases]) or listing.parent
        return folder, label_files(folder)

    for _, line in read_lines(listing):
        written, _, name = line.replace("\\", "/").rpartition("/")
        folder, labels = home(written)
        yield _Pair(folder / name, labels.get(name_key(Path(name).stem)))


def _unindexed(
    source: Source, used: set[Path | None], named: set[str]
) -> Iterator[tuple[str, _Pair]]:
    """The labelled folders of the splits that the index does not name."""
    texts = (file for file in source.tree if file.suffix.lower() == ".txt")
    skipped = {file.parent for file in used if file}
    for file in texts:
        if (folder := file.parent) not in skipped and is_label_file(file):
            skipped.add(folder)
            split = source.split_of(folder) or "train"
            if not named or split not in {*named, "train"}:
                yield from ((split, pair) for pair in _paired(images_of(folder)))


def _add(pair: _Pair, split: str, index: _Index, source: Source, notes: Annotations) -> None:
    file = pair.label or pair.image
    image: Path | None = pair.image
    if source.images or not os.path.isfile(pair.image):  # noqa: PTH113
        image = source.find_own_image(pair.image.name, file)
    try:
        lines = read_lines(file, MAX_LABEL_BYTES) if pair.label else []
    except InputError as error:
        return notes.bad_file(file, error)
    if image and not pair.label:
        notes.report("missing labels", image, None, "it has no label file", "kept as background")
    rows = []
    for number, line in lines:
        try:
            rows.append(_row(line, number, index))
        except InputError as error:
            notes.bad_box(file, number, str(error))
    return notes.entries.append(Entry(file, split, pair.image.name, image, rows, fractions=True))


def _row(line: str, number: int, index: _Index) -> Row:
    label, *fields = line.replace(",", ".").split()
    try:
        values = [float(field) for field in (fields[:4] if index.keypoints else fields)]
    except ValueError:
        values = []
    if len(values) < 4 or len(values) % 2:
        raise InputError(f"expected 'class cx cy w h' or a polygon, got {line[:80]!r}")
    name = class_lists.class_name(label, index.classes)
    if len(values) == 4:
        x, y, w, h = values
        return Row(name, x - w / 2, y - h / 2, x + w / 2, y + h / 2, number)
    xs, ys = values[::2], values[1::2]
    return Row(name, min(xs), min(ys), max(xs), max(ys), number)
