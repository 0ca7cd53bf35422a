"""Overlap of `[..., 4]` boxes, x1 y1 x2 y2. Leading axes broadcast."""

from typing import Any

from keras import ops

Tensor = Any
"""A tensor of the current Keras backend."""

_TINY = 1e-9  # keeps padding rows, which have no area, from dividing by zero


def centres_and_shapes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """`[..., 2]` x, y and `[..., 2]` width, height."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def corners(centres: Tensor, shapes: Tensor) -> Tensor:
    """The inverse of `centres_and_shapes`."""
    return ops.concatenate([centres - shapes / 2, centres + shapes / 2], axis=-1)


def area(boxes: Tensor) -> Tensor:
    return _spanned(boxes[..., :2], boxes[..., 2:])


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union."""
    intersection, union = _intersection_and_union(a, b)
    return intersection / union


def giou(a: Tensor, b: Tensor) -> Tensor:
    """IoU, less the share of the enclosing box that neither covers (Rezatofighi et al., 2019)."""
    intersection, union = _intersection_and_union(a, b)
    hull = _spanned(ops.minimum(a[..., :2], b[..., :2]), ops.maximum(a[..., 2:], b[..., 2:]))
    return intersection / union - (hull - union) / (hull + _TINY)


def _intersection_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    overlap = _spanned(ops.maximum(a[..., :2], b[..., :2]), ops.minimum(a[..., 2:], b[..., 2:]))
    return overlap, area(a) + area(b) - overlap + _TINY


def _spanned(low: Tensor, high: Tensor) -> Tensor:
    sides = ops.maximum(high - low, 0.0)
    return sides[..., 0] * sides[..., 1]
