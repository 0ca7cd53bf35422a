"""The network for inference: float32, with batch norm and the 1/255 folded into the kernels."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from keras_yolov3.acceleration import winograd
from keras_yolov3.architecture.plan import Plan
from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.geometry.resize import Size
from keras_yolov3.model.blocks import ACTIVATIONS, convolve
from keras_yolov3.model.wiring import LUMA, Tap, untapped, wire
from keras_yolov3.model.yolov3 import YOLOv3

Folded = dict[int, tuple[Tensor, Tensor]]
"""The kernel and bias of each convolution, by its number in the plan."""

Network = Callable[[Tensor], list[Tensor]]
"""From `[B, height, width, 3]` RGB pixels, 0 to 255, to raw heads."""


_WIDE = 256
"""1×1 kernels with this many inputs hold enough weights to be worth keeping out of the graph."""


class Product(NamedTuple):
    """A wide 1×1 kernel as a `[C, K]` matrix."""

    matrix: tf.Tensor


class Tiled(NamedTuple):
    """A wide 3×3 kernel as Winograd's `[Q, C, K]`."""

    matrices: tf.Tensor


def fold(model: YOLOv3) -> Folded:
    weights = {index: block.folded() for index, block in model.blocks().items()}
    kernel, bias = weights[0]
    from_rgb = LUMA[:, None] if model.plan.channels == 1 else 1.0
    return weights | {0: (kernel * from_rgb / 255, bias)}


def folded_arrays(model: YOLOv3) -> Folded:
    """Today's weights as arrays. A graph takes them as constants, which oneDNN lays out once."""
    return as_constants(fold(model))


def as_constants(weights: Folded) -> Folded:
    """Plain kernels as arrays. The operands of products stay tensors, because TensorFlow copies a
    constant twenty times as it starts."""
    return {
        index: (kernel, bias)
        if isinstance(kernel, Product | Tiled)
        else (np.asarray(kernel), np.asarray(bias))
        for index, (kernel, bias) in weights.items()
    }


def as_products(plan: Plan, weights: Folded, size: Size) -> Folded:
    """The same weights for a CPU, with most kernels made into operands of matrix products."""
    features, changed = plan.features(), dict(weights)
    for index, conv in plan.convs.items():
        kernel, bias = weights[index]
        if winograd.suits(conv, kernel.shape[2]):
            cells = size[0] * size[1] / features[index].stride ** 2
            changed[index] = Tiled(winograd.transform_kernel(kernel, cells)), bias
        elif conv.is_pointwise and kernel.shape[2] >= _WIDE:
            changed[index] = Product(tf.squeeze(kernel, (0, 1))), bias
    return changed


def run_folded(plan: Plan, weights: Folded, pixels: Tensor, tap: Tap = untapped) -> list[Tensor]:
    def block(index: int, x: Tensor) -> Tensor:
        return ACTIVATIONS[plan.convs[index].activation](affine(plan, index, *weights[index], x))

    blocks = {index: partial(block, index) for index in weights}
    return wire(plan, ops.cast(pixels, "float32"), blocks, tap)


def affine(plan: Plan, index: int, kernel: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    """A folded convolution up to its activation."""
    match kernel:
        case Product(matrix):
            rows = tf.nn.bias_add(tf.reshape(x, [-1, matrix.shape[0]]) @ matrix, bias)
            return tf.reshape(rows, [-1, *x.shape[1:3], matrix.shape[1]])
        case Tiled(matrices):
            x = winograd.convolve(x, matrices)
        case _:
            x = convolve(x, kernel, plan.convs[index])
    # TensorFlow fuses a convolution with what follows only through this op, not through `+`.
    return tf.nn.bias_add(x, bias)
