"""What annotation files say, before any of it is checked against the photos."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from keras_yolov3.datasets.dataset import Embedded, Problem
from keras_yolov3.geometry.resize import Size

CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Row(NamedTuple):
    """One object, with its corners as they were written."""

    name: str
    x1: float
    y1: float
    x2: float
    y2: float
    line: int | None = None
    crowd: bool = False
    difficult: bool = False
    area: float | None = None


@dataclass(slots=True)
class Entry:
    """One image as the annotation file `file` describes it."""

    file: Path | str
    split: str
    reference: str
    """The image's name or path, as written."""
    image: Path | Embedded | None
    """None if no such image was found."""
    rows: list[Row]
    stated_size: Size | None = None
    line: int | None = None
    fractions: bool = False
    """Whether the corners are fractions of the image's sides, and not pixels."""
    size: Size | None = None
    """The true upright size, if the reader has seen the image."""


@dataclass
class Annotations:
    """All that a reader found."""

    entries: list[Entry] = field(default_factory=list)
    class_names: list[str] = field(default_factory=list)
    """The dataset's own class list, if it has one."""
    problems: list[Problem] = field(default_factory=list)

    def report(self, kind: str, file: object, line: int | None, message: str, action: str) -> None:
        self.problems.append(Problem(kind, str(file), line, message, action))

    def bad_box(self, file: object, line: int | None, message: str) -> None:
        self.report("dropped box", file, line, message, "box dropped")

    def parsed(
        self, name: str, corners: list[str], file: Path, line: int, difficult: bool = False
    ) -> list[Row]:
        """The row for corners in text, with a decimal point or comma; no row if that fails."""
        try:
            x1, y1, x2, y2 = (float(corner.replace(",", ".")) for corner in corners)
        except ValueError:
            self.bad_box(file, line, f"expected numbers for {', '.join(CORNERS)}, got {corners}")
            return []
        return [Row(name, x1, y1, x2, y2, line, difficult=difficult)]

    def bad_file(self, file: object, error: Exception) -> None:
        message = str(error).removeprefix(str(file)).strip().rstrip(".")
        self.report("unreadable file", file, None, message, "image left out")


def stated_size(height: object, width: object) -> Size | None:
    """The size that an annotation claims, unless it is absent, zero or no number."""
    try:
        size = int(float(str(height))), int(float(str(width)))
    except (ValueError, OverflowError):
        return None
    return size if 0 < min(size) <= max(size) < 2**31 else None
