"""From raw heads to a box and class scores for every predictor.

Axes: B images, N predictors, C classes.
"""

from collections.abc import Sequence

import numpy as np
from keras import ops

from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.geometry.coding import decode_boxes
from keras_yolov3.geometry.grid import Head, predictor_table


def flatten_heads(outputs: Sequence[Tensor], heads: Sequence[Head]) -> tuple[Tensor, np.ndarray]:
    """The heads as one `[B, N, 5 + C]` float32 tensor, and the `[N, 6]` table of its predictors."""
    rows = []
    for output, head in zip(outputs, heads, strict=True):
        _, height, width, channels = output.shape
        shape = -1, height * width * len(head.anchors), channels // len(head.anchors)
        rows.append(ops.reshape(ops.cast(output, "float32"), shape))
    size = outputs[0].shape[1] * heads[0].stride, outputs[0].shape[2] * heads[0].stride
    return ops.concatenate(rows, axis=1), predictor_table(heads, size)


def decode(logits: Tensor, predictors: Tensor) -> tuple[Tensor, Tensor]:
    """`[B, N, 5 + C]` logits as `[B, N, 4]` boxes in input pixels and `[B, N, C]` scores.

    A score is objectness × class probability, each a sigmoid of its own.
    """
    scores = ops.sigmoid(logits[:, :, 4:5]) * ops.sigmoid(logits[:, :, 5:])
    return decode_boxes(logits[:, :, :4], predictors), scores
