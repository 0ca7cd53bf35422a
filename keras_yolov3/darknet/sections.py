"""The syntax of a cfg file: `[section]` lines, each followed by `key=value` lines."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from keras_yolov3.errors import InputError, suggestion
from keras_yolov3.files.text import MAX_SETTINGS_BYTES, read_lines

Number = TypeVar("Number", int, float)


@dataclass
class Section:
    """A section's options. It remembers which were read, so that none is skipped in silence."""

    name: str
    file: Path
    line: int
    options: dict[str, tuple[str, int]] = field(default_factory=dict)
    """Each key's value and line."""
    known: set[str] = field(default_factory=set)

    def error(self, message: str, key: str = "") -> InputError:
        line = self.options[key][1] if key in self.options else self.line
        return InputError(f"{self.file}:{line}: [{self.name}] {message}")

    def text(self, key: str, default: str) -> str:
        self.known.add(key)
        return self.options[key][0] if key in self.options else default

    def choice(self, key: str, default: str, supported: Collection[str]) -> str:
        if (value := self.text(key, default)) not in supported:
            raise self.error(f"{key}={value} is not supported. {suggestion(value, supported)}", key)
        return value

    def numbers(self, key: str, kind: Callable[[str], Number]) -> list[Number]:
        text = self.text(key, "")
        try:
            values = [kind(part) for part in text.split(",") if part]
        except ValueError:
            values = None
        if values is None or not all(map(math.isfinite, values)):
            raise self.error(f"expected {kind.__name__} values for {key}, got {text!r}.", key)
        return values

    def number(self, key: str, default: Number, least: float = 1) -> Number:
        values = self.numbers(key, type(default)) or [default]
        if len(values) > 1 or values[0] < least:
            raise self.error(f"expected one number from {least} up for {key}, got {values}.", key)
        return values[0]

    def require(self, **neutral: float) -> None:
        """Refuse these options unless they have the values at which they do nothing."""
        for key, value in neutral.items():
            if self.numbers(key, float) not in ([], [value]):
                raise self.error(f"{key}={self.options[key][0]} is not supported.", key)

    def refuse_unread(self, harmless: Collection[str]) -> None:
        for key in self.options:
            if key not in self.known and key not in harmless:
                hint = suggestion(key, sorted(self.known))
                raise self.error(f"option {key!r} is not supported. {hint}", key)


def read_sections(path: Path) -> list[Section]:
    sections: list[Section] = []
    for number, raw in read_lines(path, MAX_SETTINGS_BYTES):
        line = re.sub(r"[#;].*|\s", "", raw)
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            sections.append(Section(line[1:-1], path, number))
        elif equals and sections:
            sections[-1].options.setdefault(key, (value, number))  # Darknet takes the first
        elif line:
            raise InputError(f"{path}:{number}: expected [section] or key=value, got {raw[:60]!r}.")
    return sections
