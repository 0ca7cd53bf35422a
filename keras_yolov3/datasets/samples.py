"""From what annotations say to samples that are safe to train on."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from keras_yolov3.datasets.dataset import Embedded, Sample
from keras_yolov3.datasets.readers.annotations import Annotations, Entry, Row
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import photo_size
from keras_yolov3.geometry.resize import Size
from keras_yolov3.progress import progress

TOLERANCE = 1.0
"""Pixels that a box may stick out unreported: rounding and 1-based corners do that much."""


def measured(entries: list[Entry], notes: Annotations) -> list[tuple[Entry, Size]]:
    """The entries whose image opens, each once, with the upright size from the image's header."""
    kept: dict[Path | Embedded, tuple[Entry, Size]] = {}
    for entry in progress(entries, "Reading sizes"):
        where, image = (entry.file, entry.line), entry.image
        if image is None or image in kept:
            kind, flaw = (
                ("repeated", "is labelled twice") if image else ("missing", "was not found")
            )
            message = f"the image {entry.reference!r} {flaw}"
            notes.report(
                f"{kind} image", *where, message, f"left out with its boxes ({len(entry.rows)})"
            )
            continue
        try:
            size = entry.size or photo_size(
                image if isinstance(image, Path) else image.read_bytes()
            )
        except InputError as error:
            notes.bad_file(image, error)
            continue
        if (stated := entry.stated_size) and stated != size:
            message = f"{entry.reference!r} is {_spelled(size)} upright, not {_spelled(stated)}"
            if stated == size[::-1]:
                message += " (check whether the labelling tool ignored its EXIF orientation)"
            notes.report("wrong size", *where, message, "boxes taken to be on the upright image")
        kept[image] = entry, size
    return list(kept.values())


def make_samples(
    sized: list[tuple[Entry, Size]], labels: dict[str, int], notes: Annotations
) -> list[Sample]:
    """Samples with sound boxes. All of a split's boxes are judged at once, for speed."""
    rows = [row for entry, _ in sized for row in entry.rows]
    owner = np.repeat(np.arange(len(sized)), [len(entry.rows) for entry, _ in sized])
    limits = np.array([size[::-1] * 2 for _, size in sized], np.float64).reshape(-1, 4)[owner]
    fractions = np.array([entry.fractions for entry, _ in sized], bool)[owner]

    def column(field: str, dtype: type) -> np.ndarray:
        at = Row._fields.index(field)
        return np.array([row[at] for row in rows], dtype)

    label = np.array([labels.get(row.name, -1) for row in rows], np.int32)
    written = np.stack([column(corner, float) for corner in ("x1", "y1", "x2", "y2")], axis=1)
    with np.errstate(all="ignore"):
        pixels = np.where(fractions[:, None], written * limits, written)
        boxes, fatal, repairs = _judged(pixels, limits)
        areas = column("area", float).astype(np.float32)
    fatal["has no class name"] = label < 0
    keep = ~np.any(list(fatal.values()), axis=0)

    def report(at: int, kind: str, flaw: str, action: str) -> None:
        entry, corners = sized[owner[at]][0], ", ".join(f"{x:.6g}" for x in pixels[at])
        message = f"the {rows[at].name!r} box ({corners}) of {entry.reference} {flaw}"
        notes.report(kind, entry.file, rows[at].line or entry.line, message, action)

    for at in np.flatnonzero(~keep).tolist():
        report(at, "dropped box", next(f for f, hit in fatal.items() if hit[at]), "box dropped")
    for (flaw, action), hit in repairs.items():
        for at in np.flatnonzero(hit & keep).tolist():
            report(at, "repaired box", flaw, action)

    boxes, label, areas = boxes[keep], label[keep], areas[keep]
    crowd, difficult = column("crowd", bool)[keep], column("difficult", bool)[keep]
    has_areas = np.isfinite(areas) & (areas > 0)
    areas = np.where(has_areas, areas, (boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    any_areas = has_areas.any()
    bounds = np.searchsorted(owner[keep], np.arange(len(sized) + 1)).tolist()
    samples = []
    for (entry, size), (start, stop) in zip(sized, pairwise(bounds), strict=True):
        image, own = entry.image or Path(entry.reference), slice(start, stop)
        name = image.name if isinstance(image, Path) else entry.reference
        marks = crowd[own], difficult[own], areas[own] if any_areas else None
        samples.append(Sample(name, image, size, boxes[own], label[own], *marks))
    return samples


def _judged(
    corners: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[tuple[str, str], np.ndarray]]:
    """The rule for `[n, 4]` pixel corners, in images whose width, height, width, height are given.

    Returns the repaired boxes, `[n]` masks of the flaws that drop a box, and masks of the repairs.
    """
    first, second = corners[:, :2], corners[:, 2:]
    ordered = np.hstack([np.minimum(first, second), np.maximum(first, second)])
    boxes = ordered.clip(0, limits).astype(np.float32)
    centres = (first + second) / 2
    fatal = {
        "has a corner that is not a number": ~np.isfinite(corners).all(axis=1),
        "has its centre outside the image": ((centres < 0) | (centres > limits[:, :2])).any(axis=1),
        "has no area": (boxes[:, 2:] <= boxes[:, :2]).any(axis=1),
        "lies in the first pixel, as if fractions stood for pixels": (boxes <= 1).all(axis=1),
    }
    repairs = {
        ("has its corners in the wrong order", "corners swapped"): (first > second).any(axis=1),
        ("sticks out of the image", "box clipped"): (abs(boxes - ordered) > TOLERANCE).any(axis=1),
    }
    return boxes, fatal, repairs


def _spelled(size: Size) -> str:
    return f"{size[1]} wide and {size[0]} high"
