"""What annotation files say, before any of it is checked against the photos."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from keras_yolov3.datasets.dataset import Embedded, Problem
from keras_yolov3.geometry.resize import Size

CORNERS = ("xmin", "ymin", "xmax", "ymax")
LEFT_OUT = "image left out"

Corners = tuple[float, float, float, float]


class Row(NamedTuple):
    """One object, with its corners as they were written. Only a crowd may have no name."""

    name: str
    x1: float
    y1: float
    x2: float
    y2: float
    line: int | None = None
    crowd: bool = False
    difficult: bool = False
    area: float | None = None


@dataclass(slots=True, eq=False)
class Entry:
    """One image as the annotation file `file` describes it."""

    file: Path
    reference: str
    """The image's name or path, as written."""
    stated_size: Size | None = None
    line: int | None = None
    rows: list[Row] = field(default_factory=list)
    own: bool = False
    """Whether the file labels this image alone, and is named after it."""
    fractions: bool = False
    """Whether the corners are fractions of the image's sides, and not pixels."""
    flawed: bool = False
    """Whether a problem has been reported that leaves the image out."""
    split: str | None = None
    home: Path | None = None
    """The folder in which the format says that the image is."""
    embedded: Embedded | None = None
    """A copy of the image inside the file."""
    image: Path | Embedded | None = None
    size: Size | None = None
    """The image's true, upright size."""


@dataclass
class Annotations:
    """All that was found in one dataset's files."""

    entries: list[Entry] = field(default_factory=list)
    class_names: list[str] = field(default_factory=list)
    """The dataset's own class list, if it has one."""
    problems: list[Problem] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    """A sentence for each thing that was settled by evidence."""
    label_files: set[Path] = field(default_factory=set)
    """All that were seen, used or not."""
    explained: set[object] = field(default_factory=set)
    """Files that are in no entry, and of which a problem or a choice says why."""

    def add(self, entry: Entry) -> Entry:
        self.entries.append(entry)
        self.label_files.add(entry.file)
        return entry

    def report(self, kind: str, file: object, line: int | None, message: str, action: str) -> None:
        self.problems.append(Problem(kind, str(file), line, message, action))

    def bad_box(self, entry: Entry, line: int | None, message: str) -> None:
        """Its object would be trained as background, so the whole image goes."""
        entry.flawed = True
        self.report("dropped box", entry.file, line, message, LEFT_OUT)

    def bad_file(self, file: object, error: Exception) -> None:
        message = str(error).removeprefix(str(file)).strip().rstrip(".")
        self.report("unreadable file", file, None, message, LEFT_OUT)

    def bad_label_file(self, file: Path, error: Exception) -> None:
        """For a file that labels one image."""
        self.add(Entry(file, file.stem, own=True, flawed=True))
        self.bad_file(file, error)

    def no_box(self, entry: Entry, line: int | None, name: str, shape: str) -> None:
        message = f"the {name!r} {shape} of {entry.reference} is not an area"
        self.report("other shape", entry.file, line, message, "shape passed over")

    def numbers(self, entry: Entry, line: int | None, texts: Sequence[str]) -> list[float]:
        """Numbers from text with a decimal point or comma, or none at all if one is not."""
        try:
            return [float(text.replace(",", ".")) for text in texts]
        except ValueError:
            self.bad_box(entry, line, f"expected numbers for a box, got {list(texts)}")
            return []


def stated_size(height: object, width: object) -> Size | None:
    """The size that an annotation claims, unless it is absent, zero or no number."""
    try:
        size = int(float(str(height))), int(float(str(width)))
    except (ValueError, OverflowError):
        return None
    return size if 0 < min(size) <= max(size) < 2**31 else None


def around(x: float, y: float, width: float, height: float) -> Corners:
    """The corners of a box with that centre."""
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def bounds(xs: Iterable[float], ys: Iterable[float]) -> Corners:
    """The box around some points."""
    xs, ys = list(xs), list(ys)
    if not (xs and ys) or math.isnan(sum(xs + ys)):
        return (math.nan,) * 4
    return min(xs), min(ys), max(xs), max(ys)


def rotated(corners: Sequence[float], degrees: float, ellipse: bool = False) -> Corners:
    """The box around a rectangle, or the ellipse inside it, that is turned about its centre."""
    x1, y1, x2, y2 = corners
    if not degrees:
        return x1, y1, x2, y2
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    cos, sin, width, height = map(abs, (math.cos(angle), math.sin(angle), x2 - x1, y2 - y1))
    reaches = (width * cos, height * sin), (width * sin, height * cos)
    across, down = (math.hypot(*reach) if ellipse else sum(reach) for reach in reaches)
    return around((x1 + x2) / 2, (y1 + y2) / 2, across, down)
