"""Ultralytics' `data.yaml`."""

from pathlib import Path
from typing import Annotated

import msgspec
import yaml

from keras_yolov3.errors import InputError
from keras_yolov3.files.text import LINE_START, MAX_SETTINGS_BYTES, opens_with, read_text

YAML_SUFFIXES = (".yaml", ".yml")

_NULLS = ("", "null", "~")
_Places = str | list[str]


class DataYaml(msgspec.Struct):
    """The keys that matter. Others, such as `download`, are never looked at."""

    names: list[str] | dict[int, str] = []
    nc: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 0
    path: str = ""
    train: _Places = []
    val: _Places = []
    valid: _Places = []
    validation: _Places = []
    test: _Places = []
    kpt_shape: list[str] = []

    @property
    def classes(self) -> dict[int, str]:
        names = self.names
        return dict(sorted(names.items()) if isinstance(names, dict) else enumerate(names))

    @property
    def places(self) -> list[tuple[str, str]]:
        """A split, and a folder or a list of its images."""
        val = self.val or self.valid or self.validation
        return [
            (split, place)
            for split, value in {"train": self.train, "val": val, "test": self.test}.items()
            for place in ([value] if isinstance(value, str) else value)
        ]


def is_data_yaml(path: Path) -> bool:
    """A network's YAML has `nc` too, and a recipe has `names`."""

    def has(key: bytes) -> bool:
        return opens_with(path, LINE_START + key + rb"\W{0,16}:")

    if path.suffix.lower() not in YAML_SUFFIXES or has(b"format_version"):
        return False
    return has(b"names") or (has(b"nc") and has(b"(train|val)"))


def read_yaml(path: Path) -> DataYaml:
    try:
        # The base loader builds only text, lists and mappings, so a class called `no` stays one.
        content = yaml.load(read_text(path, MAX_SETTINGS_BYTES), yaml.BaseLoader)
        if isinstance(content, dict):
            content = {key: value for key, value in content.items() if value not in _NULLS}
        return msgspec.convert(content, DataYaml, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path} is not a YOLO data.yaml in UTF-8: {error}") from None
