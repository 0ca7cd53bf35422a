"""YOLO text: a file of `class cx cy w h` an image, under a `data.yaml`, a `.data` or neither."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from keras_yolov3.datasets.annotations import LEFT_OUT, Annotations, Entry
from keras_yolov3.datasets.finding.class_lists import ClassLists, has_list_name
from keras_yolov3.datasets.finding.data_yaml import is_data_yaml
from keras_yolov3.datasets.finding.index_paths import IndexPaths, images_of, labels_of
from keras_yolov3.datasets.finding.names import name_key, split_word, telling
from keras_yolov3.datasets.finding.source import Source, files_in, is_image, listing, walk
from keras_yolov3.datasets.readers.yolo_index import Index, read_index
from keras_yolov3.datasets.readers.yolo_rows import DOTA_ROW, ROW, read_rows
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import LINE_START, MAX_LABEL_BYTES, opens_with, read_lines


class _Pair(NamedTuple):
    home: Path
    """The folder where the image should be."""
    name: str
    label: Path | None


def find(source: Source) -> list[Path]:
    """The index file, or else the label files."""
    return (
        list(filter(is_data_yaml, source.files))
        or source.select([".data"], LINE_START + rb"(train|valid)\s*=")
        or source.select([".txt"], ROW)
    )


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    index, paths = Index(), IndexPaths(source.root)
    if files[0].suffix.lower() != ".txt":
        if len(files) > 1:
            raise InputError(
                f"Both {files[0]} and {files[1]} describe a dataset. Pass one or both."
            )
        paths = IndexPaths(files[0].parent)
        index = read_index(files[0], paths, source)
    pairs: list[tuple[str | None, _Pair]] = [
        (split, pair)
        for split, place in _places(index, files[0], paths, source, notes)
        for pair in (_in_list(place, paths) if place.is_file() else _in_folder(place))
    ]
    used = {pair.label for _, pair in pairs}
    has_train = any(split == "train" for split, _ in pairs)
    if source.is_folder or not pairs:
        texts = (file for file in source.tree if file.suffix.lower() == ".txt" and file not in used)
        notes.label_files |= (others := set(filter(is_label_file, texts)))
        if not has_train:
            folders = {file.parent for file in others} | _of_empty_labels(source)
            rest = (pair for folder in sorted(folders) for pair in _paired(images_of(folder)))
            pairs += [(None, pair) for pair in rest if not pair.label or pair.label not in used]

    lists, shared = ClassLists(source, index.classes), _shared_labels(pair for _, pair in pairs)
    labels_folder = cache(labels_of)
    for split, (home, name, label) in pairs:
        file = label or labels_folder(home) / f"{Path(name).stem}.txt"
        entry = Entry(file, name, own=True, fractions=True, split=split, home=home)
        notes.entries.append(entry)
        if not label:
            notes.report(
                "missing labels", home / name, None, "it has no label file", "kept as background"
            )
            continue
        notes.label_files.add(label)
        try:
            lines = read_lines(label, MAX_LABEL_BYTES)
        except InputError as error:
            entry.flawed = True
            notes.bad_file(label, error)
            continue
        if lines and DOTA_ROW.match(lines[-1][1]):
            raise InputError(
                f"{label} is DOTA's text, which is not read. Convert it to YOLO's oriented boxes."
            )
        if label in shared:
            entry.flawed = True
            notes.report("ambiguous image", label, None, f"it may label {shared[label]}", LEFT_OUT)
        read_rows(lines, entry, lists.for_folder(label.parent), index.keypoints, notes)
    lists.record(notes)


def is_label_file(path: Path) -> bool:
    """Whether a text file has rows of boxes."""
    return opens_with(path, ROW)


def label_files(folder: Path) -> dict[str, Path]:
    """The text files in and parallel to an images folder, by their exact stems."""
    files = (file for place in (folder, labels_of(folder)) for file in files_in(place))
    return {file.stem: file for file in files if file.suffix.lower() == ".txt"}


class FolderLabels:
    """The label file of each image in a folder. The exact name wins over another letter case."""

    def __init__(self, folder: Path) -> None:
        self.images = [item.name for item in listing(folder) if is_image(item.name)]
        self.files, stems = label_files(folder), {Path(name).stem for name in self.images}
        self._spare = {name_key(s): file for s, file in self.files.items() if s not in stems}

    def of(self, image: str) -> Path | None:
        stem = image.rpartition(".")[0] if is_image(image) else image
        spare = self._spare.get(name_key(stem)) or self._spare.get(name_key(image))
        return self.files.get(stem) or spare


def _places(
    index: Index, file: Path, paths: IndexPaths, source: Source, notes: Annotations
) -> list[tuple[str, Path]]:
    """The index's places that exist, and the folders beside them of splits that it leaves out."""
    found: list[tuple[str, Path]] = []
    for split, written in index.places:
        if place := paths.locate(written, file.parent, moves=not found):
            found.append((split, place))
        else:
            message = f"{written.as_posix()!r} does not exist"
            notes.report("missing split", file, None, message, f"not read as {split}")
    named, taken = {split for split, _ in found}, {place for _, place in found}
    for place in [place for _, place in found[:1] if place.is_dir()]:
        for folder in filter(lambda folder: split_word(folder.name), [place, place.parent]):
            for item in listing(folder.parent):
                other, twin = split_word(item.name), Path(item.path, place.relative_to(folder))
                alike = _without_split(item.name) == _without_split(folder.name)
                if (
                    other
                    and other not in named
                    and twin not in taken
                    and alike
                    and label_files(twin)
                ):
                    found.append((other, twin))
    notes.choices += [
        f"{split} is {source.shown(place)!r}, by {file.name}." for split, place in found
    ]
    return found


def _without_split(name: str) -> list[str]:
    return [word for word in " ".join(telling([name])).split() if not split_word(word)]


def _in_folder(top: Path) -> Iterator[_Pair]:
    """The images under a folder, and the label files that have none."""
    labelled = {images_of(folder) for folder in {file.parent for file in walk(labels_of(top))}}
    for folder in sorted({file.parent for file in walk(top) if is_image(file)} | labelled):
        yield from _paired(folder)


def _paired(folder: Path) -> Iterator[_Pair]:
    labels = FolderLabels(folder)
    pairs = [_Pair(folder, name, labels.of(name)) for name in labels.images]
    yield from pairs
    for file in sorted({*labels.files.values()} - {pair.label for pair in pairs}):
        if not has_list_name(file) and opens_with(file, ROW + rb"|\A\W*\Z"):
            yield _Pair(folder, file.stem, file)


def _in_list(file: Path, paths: IndexPaths) -> Iterator[_Pair]:
    @cache
    def home(written: str) -> tuple[Path, FolderLabels | None]:
        if folder := paths.locate(PureWindowsPath(written), file.parent):
            return folder, FolderLabels(folder)
        return paths.folder / PureWindowsPath(written).name, None

    for _, line in read_lines(file):
        written, _, name = line.replace("\\", "/").rpartition("/")
        folder, labels = home(written)
        yield _Pair(folder, name, labels.of(name) if labels else None)


def _of_empty_labels(source: Source) -> set[Path]:
    """Folders of background images, whose label files are all empty."""
    stems = {photo.stem for photo in source.photos}
    texts = (file for file in source.tree if file.suffix.lower() == ".txt" and file.stem in stems)
    return {file.parent for file in texts if not file.stat().st_size}


def _shared_labels(pairs: Iterable[_Pair]) -> dict[Path, str]:
    """The label files that several images have an equal claim to, with those images' names."""
    claims: dict[Path, set[str]] = defaultdict(set)
    for _, name, label in pairs:
        if label:
            claims[label].add(name)
    return {label: " or ".join(sorted(names)) for label, names in claims.items() if len(names) > 1}
