"""Between boxes and t-space. `predictors` are rows of `grid.predictor_table`, `[..., 6]`."""

from keras import ops

from keras_yolov3.geometry.boxes import Tensor, centres_and_shapes, corners

MAX_LOG_SCALE = 10.0
"""Where tw and th are capped: 22,000 times the anchor, and far from overflow."""


def decode_boxes(t: Tensor, predictors: Tensor) -> Tensor:
    """`[..., 4]` tx, ty, tw, th as boxes in input pixels.

    x = (sigmoid(tx) + cx) * s        w = aw * exp(tw)
    y = (sigmoid(ty) + cy) * s        h = ah * exp(th)
    """
    origin, reach, anchor = _frame(predictors)
    centres = ops.sigmoid(t[..., :2]) * reach + origin
    shapes = anchor * ops.exp(ops.minimum(t[..., 2:4], MAX_LOG_SCALE))
    return corners(centres, shapes)


def encode_boxes(boxes: Tensor, predictors: Tensor) -> tuple[Tensor, Tensor]:
    """The targets of sigmoid(tx), sigmoid(ty), and of tw, th: two `[..., 2]` tensors."""
    origin, reach, anchor = _frame(predictors)
    centres, shapes = centres_and_shapes(boxes)
    return (centres - origin) / reach, ops.log(ops.maximum(shapes, 1e-6) / anchor)


def placed_anchors(predictors: Tensor) -> Tensor:
    """`[..., 4]` boxes: each predictor's anchor on its cell's centre."""
    origin, reach, anchor = _frame(predictors)
    return corners(origin + reach / 2, anchor)


def _frame(predictors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where a centre's range starts, how far it reaches, and the anchor, all in pixels."""
    cell, anchor = predictors[..., :2], predictors[..., 2:4]
    stride, scale_xy = predictors[..., 4:5], predictors[..., 5:]
    return (cell - (scale_xy - 1) / 2) * stride, scale_xy * stride, anchor
