"""Class lists: names files, and the `names` of a YOLO `data.yaml`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec
import yaml

from keras_yolov3.datasets.readers.source import Source
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import (
    LINE_START,
    MAX_SETTINGS_BYTES,
    opens_with,
    read_lines,
    read_text,
)

YAML_SUFFIXES = (".yaml", ".yml")
YAML_MARK = LINE_START + rb"names\W{0,16}:"
_RECIPE_MARK = rb"^format_version:"
_NAMES_FILE = re.compile(r".*\.(names|labels)|(.*_)?(classes|labels|names)\.txt", re.IGNORECASE)


class DataYaml(msgspec.Struct):
    """The keys of `data.yaml` that matter. Others, such as `download`, are never looked at."""

    names: list[str] | dict[int, str]
    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = ""
    valid: str | list[str] = ""
    validation: str | list[str] = ""
    test: str | list[str] = ""
    kpt_shape: list[str] = []

    @property
    def classes(self) -> dict[int, str]:
        names = self.names
        return dict(sorted(names.items()) if isinstance(names, dict) else enumerate(names))


def read_yaml(path: Path) -> DataYaml:
    try:
        # The base loader builds only text, lists and mappings, so a class called `no` stays one.
        content = yaml.load(read_text(path, MAX_SETTINGS_BYTES), yaml.BaseLoader)
        return msgspec.convert(content, DataYaml, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path} is not a YOLO data.yaml: {error}") from None


def read_names(path: Path) -> dict[int, str]:
    """Class names by number, from a `data.yaml` or from a file with a name on each line."""
    if path.suffix.lower() in YAML_SUFFIXES:
        return read_yaml(path).classes
    return dict(enumerate(name for _, name in read_lines(path, MAX_SETTINGS_BYTES)))


def listed_classes(source: Source) -> list[str]:
    """The names in the class lists of a format that gives names itself, and so needs no list."""
    return [
        name for file in filter(_is_class_list, source.files) for name in read_names(file).values()
    ]


def numbered_classes(source: Source) -> dict[int, str]:
    """The class list of a format that gives only numbers: in the dataset, or just above it."""
    above = (sorted(filter(Path.is_file, p.glob("[!.]*"))) for p in source.root.parents[:2])
    for files in chain([source.tree], above):
        if file := class_list_in(files):
            return read_names(file)
    raise InputError(
        f"The labels in {source.path} give classes by number, but no file names them. "
        "Add a classes.txt with one name on each line."
    )


def class_list_in(files: Iterable[Path]) -> Path | None:
    """The class list among some files. If there are several, they must agree."""
    lists = list(filter(_is_class_list, files))
    if other := next((file for file in lists if read_names(file) != read_names(lists[0])), None):
        raise InputError(f"{lists[0]} and {other} list different classes. Keep just one.")
    return lists[0] if lists else None


def has_list_name(path: Path) -> bool:
    return bool(_NAMES_FILE.fullmatch(path.name))


def class_name(number: str, classes: dict[int, str]) -> str:
    """The name for a class number in text, such as `3` or `3.0`."""
    with suppress(ValueError, KeyError):
        if float(number).is_integer():
            return classes[int(float(number))]
    raise InputError(f"class {number} is not among the {len(classes)} named classes")


def _is_class_list(path: Path) -> bool:
    if path.suffix.lower() in YAML_SUFFIXES:
        return opens_with(path, YAML_MARK) and not opens_with(path, _RECIPE_MARK)
    # `train_labels.txt` may as well hold annotations.
    return has_list_name(path) and not opens_with(path, rb"\d,\d+,\d")
