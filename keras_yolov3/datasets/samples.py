"""From what annotations say to samples that are safe to train on."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from keras_yolov3.datasets.annotations import LEFT_OUT, Annotations, Entry, Row
from keras_yolov3.datasets.dataset import Sample
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import photo_size
from keras_yolov3.progress import progress

TOLERANCE = 1.0
"""Pixels that a box may stick out unreported: rounding and 1-based corners do that much."""

_EMPTY = "has no area"


def measured(entries: Sequence[Entry], notes: Annotations) -> list[Entry]:
    """The sound entries whose image opens, once in each split, with its size from its header."""
    kept: dict[tuple, Entry] = {}
    for entry in progress(entries, "Reading sizes"):
        if entry.flawed:
            continue
        image = entry.image
        if image is None or (entry.split, image) in kept:
            kind, flaw = (
                ("repeated", "is labelled twice") if image else ("missing", "was not found")
            )
            message = f"the image {entry.reference!r} {flaw}"
            action = f"left out with its boxes ({len(entry.rows)})"
            notes.report(f"{kind} image", entry.file, entry.line, message, action)
            continue
        try:
            entry.size = entry.size or photo_size(
                image if isinstance(image, Path) else image.read_bytes()
            )
        except InputError as error:
            notes.bad_file(image, error)
        else:
            kept[entry.split, image] = entry
    return list(kept.values())


def make_samples(
    entries: Sequence[Entry], labels: Mapping[str, int], notes: Annotations
) -> dict[Entry, Sample]:
    """Samples of the measured entries that lose no object. All boxes are judged at once."""
    rows = [row for entry in entries for row in entry.rows]
    sizes = [entry.size or (0, 0) for entry in entries]
    owner = np.repeat(np.arange(len(entries)), [len(entry.rows) for entry in entries])
    limits = np.array(sizes, np.float64).reshape(-1, 2)[:, [1, 0, 1, 0]][owner]
    fractions = np.array([entry.fractions for entry in entries], bool)[owner]

    def column(field: str, dtype: type) -> np.ndarray:
        at = Row._fields.index(field)
        return np.array([row[at] for row in rows], dtype)

    label = np.array([labels.get(row.name, -1) for row in rows], np.int32)
    crowd, difficult = column("crowd", bool), column("difficult", bool)
    if (label >= 0).any():  # Training ignores a crowd for all classes, and scoring for its own.
        label[crowd & (label < 0)] = np.bincount(label[label >= 0]).argmax()
    written = np.stack([column(corner, float) for corner in ("x1", "y1", "x2", "y2")], axis=1)
    with np.errstate(all="ignore"):
        pixels = np.where(fractions[:, None], written * limits, written)
        boxes, fatal, remarks = _judged(pixels, limits)
        areas = column("area", float).astype(np.float32)
    fatal["has no class name"] = label < 0
    sound = ~np.any(list(fatal.values()), axis=0)
    repeats = repeated_rows(np.column_stack([owner, label, crowd, difficult, boxes])) & sound
    remarks["duplicate box", "is there twice", "counted once"] = repeats

    def report(at: int, kind: str, flaw: str, action: str) -> None:
        entry, corners = entries[owner[at]], ", ".join(f"{x:.6g}" for x in pixels[at])
        message = f"the {rows[at].name!r} box ({corners}) of {entry.reference} {flaw}"
        notes.report(kind, entry.file, rows[at].line or entry.line, message, action)

    spoiled = set()
    for at in np.flatnonzero(~sound).tolist():
        flaw = next(flaw for flaw, hit in fatal.items() if hit[at])
        report(at, "dropped box", flaw, "box dropped" if flaw == _EMPTY else LEFT_OUT)
        if flaw != _EMPTY:  # its object would be trained as background
            spoiled.add(owner[at])
    for remark, hit in remarks.items():
        for at in np.flatnonzero(hit & sound).tolist():
            report(at, *remark)

    keep = sound & ~repeats
    boxes, label, areas, crowd, difficult = (
        x[keep] for x in (boxes, label, areas, crowd, difficult)
    )
    has_areas = np.isfinite(areas) & (areas > 0)
    areas = np.where(has_areas, areas, (boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    any_areas = has_areas.any()
    bounds = pairwise(np.searchsorted(owner[keep], np.arange(len(entries) + 1)).tolist())
    samples = {}
    for at, (entry, size, (start, stop)) in enumerate(zip(entries, sizes, bounds, strict=True)):
        if at not in spoiled:
            image, own = entry.image or Path(entry.reference), slice(start, stop)
            name = image.name if isinstance(image, Path) else entry.reference
            marks = crowd[own], difficult[own], areas[own] if any_areas else None
            samples[entry] = Sample(name, image, size, boxes[own], label[own], *marks)
    return samples


def repeated_rows(table: np.ndarray) -> np.ndarray:
    """`[n]` bool: the rows of an `[n, k]` table that equal an earlier one."""
    table = np.ascontiguousarray(table + 0.0)  # which also makes −0 the same as 0
    rows = table.view(f"V{table.itemsize * table.shape[1]}").ravel()
    repeats = np.ones(len(table), bool)
    repeats[np.unique(rows, return_index=True)[1]] = False
    return repeats


def _judged(
    corners: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[tuple[str, str, str], np.ndarray]]:
    """The rule for `[n, 4]` pixel corners, in images whose width, height, width, height are given.

    Returns the repaired boxes, `[n]` masks of the flaws that drop a box, and masks of what else is
    reported, by its kind, its flaw and what was done.
    """
    first, second = corners[:, :2], corners[:, 2:]
    ordered = np.hstack([np.minimum(first, second), np.maximum(first, second)])
    boxes = ordered.clip(0, limits).astype(np.float32)
    centres, sides = (first + second) / 2, boxes[:, 2:] - boxes[:, :2]
    fatal = {
        "has a corner that is not a number": ~np.isfinite(corners).all(axis=1),
        _EMPTY: (first == second).any(axis=1),
        "has its centre outside the image": ((centres < 0) | (centres > limits[:, :2])).any(axis=1),
        "lies in the first pixel, as if fractions stood for pixels": (boxes <= 1).all(axis=1),
    }
    fatal[_EMPTY] |= (sides <= 0).any(axis=1) & ~np.any(list(fatal.values()), axis=0)
    swapped, clipped = (first > second).any(axis=1), (abs(boxes - ordered) > TOLERANCE).any(axis=1)
    remarks = {
        ("repaired box", "has its corners in the wrong order", "corners swapped"): swapped,
        ("repaired box", "sticks out of the image", "box clipped"): clipped,
        ("tiny box", "is one pixel, as a stray click is", "box kept"): (sides < 1.01).all(axis=1),
    }
    return boxes, fatal, remarks
