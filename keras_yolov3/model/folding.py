"""The network for inference: float32, with batch norm and the 1/255 folded into the kernels."""

from collections.abc import Callable
from functools import partial

import numpy as np
import tensorflow as tf
from keras import ops

from keras_yolov3.architecture.plan import Plan
from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.model.blocks import ACTIVATIONS, convolve
from keras_yolov3.model.wiring import LUMA, wire
from keras_yolov3.model.yolov3 import YOLOv3

Folded = dict[int, tuple[Tensor, Tensor]]
"""The kernel and bias of each convolution, by its number in the plan."""

Network = Callable[[Tensor], list[Tensor]]
"""From `[B, height, width, 3]` RGB pixels, 0 to 255, to raw heads."""


def fold(model: YOLOv3) -> Folded:
    """Inside a `tf.function` the result follows the model's variables as they train."""
    weights = {index: block.folded() for index, block in model.blocks().items()}
    kernel, bias = weights[0]
    from_rgb = LUMA[:, None] if model.plan.channels == 1 else 1.0
    return weights | {0: (kernel * from_rgb / 255, bias)}


def frozen(model: YOLOv3) -> Folded:
    """Today's weights as arrays. A graph takes them as constants, which oneDNN lays out once."""
    return {
        index: (np.asarray(kernel), np.asarray(bias))
        for index, (kernel, bias) in fold(model).items()
    }


def run_folded(plan: Plan, weights: Folded, pixels: Tensor) -> list[Tensor]:
    def block(index: int, x: Tensor) -> Tensor:
        return ACTIVATIONS[plan.convs[index].activation](affine(plan, index, *weights[index], x))

    return wire(
        plan, ops.cast(pixels, "float32"), {index: partial(block, index) for index in weights}
    )


def affine(plan: Plan, index: int, kernel: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    """A folded convolution up to its activation."""
    # TensorFlow fuses a convolution with what follows only through this op, not through `+`.
    return tf.nn.bias_add(convolve(x, kernel, plan.convs[index]), bias)
