"""The rows of a YOLO label file: a class number and a box, or one of the longer forms."""

import re
from collections.abc import Sequence

from keras_yolov3.datasets.annotations import Annotations, Entry, Row, around, bounds
from keras_yolov3.datasets.finding.class_lists import ClassList
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import LINE_START

ROW = LINE_START + rb"\d[\d.]*([ \t]+[-+.,\de]+){4}"
DOTA_ROW = re.compile(r"(-?[\d.]+ ){8}[^\W\d].* [012]$")
"""Four corners, a name and a difficulty. It starts as a YOLO row does."""


def read_rows(
    lines: Sequence[tuple[int, str]],
    entry: Entry,
    classes: ClassList,
    keypoints: bool,
    notes: Annotations,
) -> None:
    for line, text in lines:
        label, *fields = text.replace(",", ".").split()
        try:
            name = classes.name(label)
            x, y, w, h, *rest = values = list(map(float, fields))
        except ValueError as error:
            expected = f"expected 'class cx cy w h' or a polygon, got {text[:80]!r}"
            notes.bad_box(entry, line, str(error) if isinstance(error, InputError) else expected)
            continue
        corners = around(x, y, w, h)
        if not (keypoints or _follows_a_box(rest, corners)):
            points = values[: len(values) // 2 * 2]  # an odd one at the end is a score
            corners = bounds(points[::2], points[1::2])
        entry.rows.append(Row(name, *corners, line))


def _follows_a_box(rest: Sequence[float], corners: Sequence[float]) -> bool:
    """Whether the numbers after the first four are a score, a track's id or keypoints.

    An id or a keypoint's visibility is a whole number, as a polygon's corner is only at the edge.
    """
    if len(rest) < 2:
        return True
    fits = -0.01 <= min(corners) <= max(corners) <= 1.01
    if len(rest) == 2:
        return any(value.is_integer() and (fits or value > 1) for value in rest)
    visibility = rest[2::3]
    return not len(rest) % 3 and {*visibility} <= {0, 1, 2} and (fits or 2 in visibility)
