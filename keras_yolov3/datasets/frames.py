"""Boxes on an image that is not of the size that its annotation states.

Either the boxes were drawn on an image of the stated size, which was then resized or is turned by
its EXIF orientation, or the stated size is wrong. Where the boxes lie tells which.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from keras_yolov3.datasets.annotations import Annotations, Entry, Row
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import photo_orientation
from keras_yolov3.geometry.resize import Size

WrongSize = Literal["scale", "keep"]
"""Whether boxes are on an image of the stated size, or on the image as it is."""

_SLACK = 0.02
"""A box may stick out by this share of a side, and sizes may differ by it, and prove nothing."""
_CHANCE = 1e-6


class _Mismatch(NamedTuple):
    entry: Entry
    stated: Size
    size: Size
    orientation: int
    """1 unless the stated size lies as the stored pixels do, across the upright ones."""

    @property
    def is_slight(self) -> bool:
        """Whether the stored pixels have all but the stated size."""
        stored = self.size[::-1] if self.orientation > 1 else self.size
        return bool(np.allclose(self.stated, stored, rtol=_SLACK))


def settle_frames(entries: Sequence[Entry], choice: WrongSize | None, notes: Annotations) -> None:
    """Move the rows of measured entries onto their upright images."""
    cases = [
        _mismatch(e, e.stated_size, e.size)
        for e in entries
        if e.stated_size and e.size and e.stated_size != e.size
    ]
    verdicts = [_verdict(case) for case in cases]
    for turned in True, False:
        alike = [
            (c, v) for c, v in zip(cases, verdicts, strict=True) if (c.orientation > 1) == turned
        ]
        votes = {verdict for _, verdict in alike if verdict} or _by_chance([c for c, _ in alike])
        common = next(iter(votes)) if len(votes) == 1 else None
        for case, verdict in alike:
            harmless = not case.entry.rows or (case.entry.fractions and not turned)
            default: WrongSize | None = "keep" if harmless else "scale" if case.is_slight else None
            _apply(case, choice or verdict or common or default, notes)


def _mismatch(entry: Entry, stated: Size, size: Size) -> _Mismatch:
    orientation = 1
    if entry.image and (stated[0] - stated[1]) * (size[0] - size[1]) < 0:
        photo = entry.image if isinstance(entry.image, Path) else entry.image.read_bytes()
        orientation = photo_orientation(photo)
    return _Mismatch(entry, stated, size, orientation if orientation > 4 else 1)


def _fits(case: _Mismatch, size: Size) -> bool:
    height, width = (side * (1 + _SLACK) + 1 for side in size)
    return all(row.x2 <= width and row.y2 <= height for row in case.entry.rows)


def _verdict(case: _Mismatch) -> WrongSize | None:
    on_stated, on_photo = _fits(case, case.stated), _fits(case, case.size)
    return None if on_stated == on_photo else "scale" if on_stated else "keep"


def _by_chance(cases: Sequence[_Mismatch]) -> set[WrongSize]:
    """Many boxes that all keep to the corner that both sizes share are on the smaller one."""
    surprise = 0.0
    for case in cases:
        count = 0 if case.entry.fractions else len({row[1:5] for row in case.entry.rows})
        surprise += count * math.log(math.prod(case.size) / math.prod(case.stated))
    return set() if abs(surprise) < -math.log(_CHANCE) else {"scale" if surprise > 0 else "keep"}


def _apply(case: _Mismatch, verdict: WrongSize | None, notes: Annotations) -> None:
    entry = case.entry
    message = f"{entry.reference!r} is {_spelled(case.size)} upright, not {_spelled(case.stated)}"
    if not verdict:
        raise InputError(
            f"{entry.file}: {message}, and its boxes fit either. Pass --wrong-size scale if the "
            "photos were resized after labelling, or --wrong-size keep if the stated size is wrong."
        )
    action = "boxes kept as written"
    if verdict == "scale":
        entry.rows = [_moved(row, case) for row in entry.rows]
        action = "boxes scaled to it" if case.orientation == 1 else "boxes turned by its EXIF"
    notes.report("wrong size", entry.file, entry.line, message, action)


def _moved(row: Row, case: _Mismatch) -> Row:
    (height, width), (up, across) = (
        ((1, 1), (1, 1)) if case.entry.fractions else (case.stated, case.size)
    )
    xs, ys = (row.x1 / width, row.x2 / width), (row.y1 / height, row.y2 / height)
    if case.orientation > 1:
        xs, ys = ys, xs
        xs = (1 - xs[1], 1 - xs[0]) if case.orientation in (6, 7) else xs
        ys = (1 - ys[1], 1 - ys[0]) if case.orientation in (7, 8) else ys
    area = row.area and row.area * math.prod(case.size) / math.prod(case.stated)
    return row._replace(
        x1=xs[0] * across, y1=ys[0] * up, x2=xs[1] * across, y2=ys[1] * up, area=area
    )


def _spelled(size: Size) -> str:
    return f"{size[1]} wide and {size[0]} high"
