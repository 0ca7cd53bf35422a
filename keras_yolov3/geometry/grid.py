"""The predictors of a network: one for each anchor in each cell of each head.

They are numbered as the heads' outputs lie in memory: by head, row, column and anchor.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keras_yolov3.geometry.resize import Size


@dataclass(frozen=True)
class Head:
    stride: int
    anchors: tuple[tuple[float, float], ...]
    scale_xy: float = 1.0
    """Darknet's `scale_x_y`: how many cells wide the range of a centre is."""


def predictor_table(heads: Sequence[Head], size: Size) -> np.ndarray:
    """`[N, 6]` float32, a row for each predictor: cx, cy, aw, ah, stride, scale_xy."""
    tables = []
    for head in heads:
        shape = size[0] // head.stride, size[1] // head.stride, len(head.anchors)
        cy, cx, anchor = np.indices(shape).reshape(3, -1)
        constants = np.tile([head.stride, head.scale_xy], (len(cx), 1))
        tables.append(np.column_stack([cx, cy, np.array(head.anchors)[anchor], constants]))
    return np.concatenate(tables).astype(np.float32)
