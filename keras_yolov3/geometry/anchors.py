"""Anchors by k-means over `[n, 2]` box widths and heights, with distance 1 − IoU."""

from typing import NamedTuple

import numpy as np

from keras_yolov3.errors import InputError

_SAMPLE = 10_000  # this many shapes fix the anchors to about a per cent
_RARE = 50  # a class with fewer boxes, which may be a slip of the labeller's, has less of a say
_RESTARTS = 4
_MAX_ROUNDS = 60


class Coverage(NamedTuple):
    """How well anchors suit the boxes."""

    mean_iou: float
    """The mean, over boxes, of the best anchor's IoU."""
    recall: float
    """The share of boxes whose best anchor has an IoU over 0.5."""


def shape_iou(shapes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """`[n, k]` IoU of each shape with each anchor, both placed on one centre."""
    (w, h), (aw, ah) = shapes.T[:, :, None], anchors.T
    overlap = np.minimum(w, aw) * np.minimum(h, ah)
    return overlap / (w * h + aw * ah - overlap)


def coverage(shapes: np.ndarray, anchors: np.ndarray) -> Coverage:
    best = shape_iou(shapes, anchors).max(axis=1)
    return Coverage(float(best.mean()), float((best > 0.5).mean()))


def equal_say(labels: np.ndarray) -> np.ndarray:
    """`[n]` weights of boxes, under which their classes count alike."""
    return 1 / np.bincount(labels)[labels].clip(min=_RARE)


def cluster_shapes(shapes: np.ndarray, k: int, labels: np.ndarray | None = None) -> np.ndarray:
    """`[k, 2]` anchors in whole pixels, as Darknet's cfg has them, smallest first.

    With `[n]` labels every class has the same say, as it has in AP. Otherwise a common class takes
    most of the anchors, and a rare one of another size is left with none.
    """
    if not 1 <= k <= 100:
        raise InputError(f"Expected 1 to 100 anchors, got {k}.")
    weights = (shapes > 0).all(axis=1).astype(np.float64)
    if not weights.any():
        raise InputError("Anchors need at least one box with an area, but there is none.")
    if labels is not None:
        weights *= equal_say(labels)
    rng = np.random.default_rng(0)
    shapes = rng.choice(shapes.astype(np.float32), _SAMPLE, p=weights / weights.sum())
    distinct, counts = np.unique(shapes, axis=0, return_counts=True)
    tries = [_refined(distinct, counts, _spread(shapes, k, rng)) for _ in range(_RESTARTS)]
    best = max(tries, key=lambda anchors: coverage(shapes, anchors).mean_iou).round().clip(min=1)
    return best[best.prod(axis=1).argsort()]


def _spread(shapes: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """The k-means++ start. With fewer distinct shapes than k, the rest are scaled copies."""
    anchors = shapes[rng.integers(len(shapes), size=1)]
    while len(anchors) < k:
        weights = (1 - shape_iou(shapes, anchors).max(axis=1)).astype(np.float64) ** 2
        if weights.max() > 1e-6:
            chosen = rng.choice(shapes, p=weights / weights.sum())
        else:
            chosen = rng.choice(shapes) * 2 ** rng.uniform(-1, 1)
        anchors = np.vstack([anchors, chosen])
    return anchors


def _refined(shapes: np.ndarray, weights: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Move each anchor to the geometric mean of its shapes, until none moves."""
    logs = np.log(shapes.T) * weights
    for _ in range(_MAX_ROUNDS):
        nearest = shape_iou(shapes, anchors).argmax(axis=1)
        counts = np.bincount(nearest, weights, len(anchors))[:, None]
        sums = np.column_stack([np.bincount(nearest, side, len(anchors)) for side in logs])
        moved = np.where(counts, np.exp(sums / counts.clip(min=1)), anchors).astype(np.float32)
        if np.allclose(moved, anchors, rtol=1e-3):
            break
        anchors = moved
    return anchors
