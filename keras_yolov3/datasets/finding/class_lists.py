"""Class lists: names files, and the `names` of a `data.yaml`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from keras_yolov3.architecture.class_names import told_apart
from keras_yolov3.datasets.annotations import Annotations
from keras_yolov3.datasets.finding.data_yaml import YAML_SUFFIXES, is_data_yaml, read_yaml
from keras_yolov3.datasets.finding.source import Source, enclosing, files_in
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import MAX_SETTINGS_BYTES, opens_with, read_lines

_NAMES_FILE = re.compile(r".*\.(names|labels)|(.*_)?(classes|labels|names)\.txt", re.IGNORECASE)


class ClassList:
    """The names that a file gives to class numbers."""

    def __init__(self, file: Path, names: dict[int, str] | None = None) -> None:
        self.file, self._written = file, read_names(file) if names is None else names
        self._names = told_apart(self._written)
        self._last, self._used = max(self._names, default=-1), set[int]()
        self._has_lines = file.suffix.lower() not in YAML_SUFFIXES

    def name(self, text: str) -> str:
        """For a class number in text, such as `3` or `3.0`."""
        with suppress(ValueError, OverflowError):
            number = int(float(text))
            is_blank_line = self._has_lines and 0 <= number < self._last
            if number == float(text) and (number in self._names or is_blank_line):
                self._used.add(number)
                return self._names.get(number, f"class_{number}")
        raise InputError(f"class {text} is not among the {len(self._names)} in {self.file.name}")

    def record(self, source: Source, notes: Annotations) -> None:
        """Note its classes and its flaws, once all labels have been read."""
        blank = sorted({*range(self._last if self._has_lines else 0)} - self._names.keys())
        unnamed = [number for number in blank if number in self._used]
        if unnamed and max(self._used) < len(self._names):
            raise InputError(
                f"Line {unnamed[0] + 1} of {self.file} is blank, and the labels use its number, "
                f"{unnamed[0]}. Write that class's name there, or remove the blank lines."
            )
        for number in blank:
            action = f"class {number} is called class_{number}" if number in unnamed else "unused"
            notes.report("class name", self.file, number + 1, "the line is blank", action)
        for number, name in self._names.items():
            if name != self._written[number]:
                line, message = number + 1, f"{self._written[number]!r} is listed twice"
                action = f"class {number} is called {name!r}"
                notes.report(
                    "class name", self.file, line * self._has_lines or None, message, action
                )
        names = self._names | {number: f"class_{number}" for number in unnamed}
        notes.class_names += [names[number] for number in sorted(names)]
        notes.choices.append(f"Classes are numbered by {source.shown(self.file)}.")


class ClassLists:
    """The list for each folder of numbered labels: the nearest above it, or the dataset's one."""

    def __init__(self, source: Source, given: ClassList | None = None) -> None:
        self.source = source
        self._given = ClassList(source.class_list) if source.class_list else given
        self._opened: dict[tuple, ClassList] = {}
        self.for_folder = cache(self._for_folder)

    def record(self, notes: Annotations) -> None:
        for classes in [self._given] if self._given else self._opened.values():
            classes.record(self.source, notes)

    def _for_folder(self, folder: Path) -> ClassList:
        if self._given:
            return self._given
        root = self.source.root
        file = class_list_in(files_in(folder) if folder != root else [])
        if not file and root in folder.parents:
            return self.for_folder(folder.parent)
        if not (file := file or own_class_list(root, self.source.tree)):
            raise InputError(
                f"The labels in {self.source.path} give classes by number, but no file there names "
                "them. Add a classes.txt with one name on each line, or pass --class-list."
            )
        names = read_names(file)
        return self._opened.setdefault(tuple(names.items()), ClassList(file, names))


def own_class_list(folder: Path, tree: Iterable[Path]) -> Path | None:
    """The list in a folder, under it, or in the dataset that it is a part of."""
    namesake = [path for path in [folder.parent / f"{folder.name}.names"] if path.is_file()]
    places = [files_in(folder), tree, namesake, *map(files_in, enclosing(folder))]
    return next(filter(None, map(class_list_in, places)), None)


def class_list_in(files: Iterable[Path]) -> Path | None:
    """The class list among some files. If there are several, they must agree."""
    lists = {tuple(read_names(file).items()): file for file in filter(_is_class_list, files)}
    lists.pop((), None)
    if len(lists) > 1:
        first, second, *_ = lists.values()
        raise InputError(
            f"{first} and {second} list different classes. Choose one with --class-list."
        )
    return next(iter(lists.values()), None)


def note_listed_classes(source: Source, notes: Annotations) -> None:
    """For a format that gives names itself. A list then sets only their order and spelling."""
    for file in [source.class_list] if source.class_list else filter(_is_class_list, source.files):
        notes.class_names += read_names(file).values()
        notes.choices.append(f"Classes are in the order of {source.shown(file)}.")


def read_names(path: Path) -> dict[int, str]:
    """Class names by number, from a `data.yaml` or by their lines in a file."""
    if path.suffix.lower() in YAML_SUFFIXES:
        return read_yaml(path).classes
    return {line - 1: name for line, name in read_lines(path, MAX_SETTINGS_BYTES)}


def has_list_name(path: Path) -> bool:
    return bool(_NAMES_FILE.fullmatch(path.name))


def _is_class_list(path: Path) -> bool:
    # `train_labels.txt` may as well hold annotations.
    annotations = rb"\d,\d+,\d|([ \t][\d.]+){4}"
    return not opens_with(path, annotations) if has_list_name(path) else is_data_yaml(path)
