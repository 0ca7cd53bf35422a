"""A pass that gives some of a model's blocks a faster way to train on a CPU."""

from collections.abc import Callable, Iterable
from functools import partial

import keras
from keras import ops

from keras_yolov3.acceleration.hardware import cpu_only
from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.model.blocks import ConvBlock, convolve


def speed_up_training(blocks: Iterable[ConvBlock]) -> None:
    """Fold frozen blocks, and give wide 3×3 ones Winograd's method. Exports are unaffected."""
    if keras.backend.backend() != "tensorflow" or not cpu_only():
        return
    from keras_yolov3.acceleration import winograd

    for block in blocks:
        is_wide = block.compute_dtype == "float32" and winograd.suits(
            block.conv, block.kernel.shape[2]
        )
        block.affine_in_training = partial(_affine, _by_winograd if is_wide else convolve)


def _affine(convolve: Callable, block: ConvBlock, x: Tensor, training: bool) -> Tensor:
    if block.trainable_weights:
        return block.affine(x, training, convolve)
    import tensorflow as tf

    # oneDNN then runs the whole block, with its activation, as one op.
    kernel, bias = (ops.cast(weight, x.dtype) for weight in block.folded())
    return tf.nn.bias_add(convolve(x, kernel, block.conv), bias)


def _by_winograd(x: Tensor, kernel: Tensor, _: object) -> Tensor:
    import tensorflow as tf

    from keras_yolov3.acceleration import winograd

    if None in x.shape[1:]:  # tiles are laid out as the graph is built, so the size must be known
        return tf.nn.conv2d(x, kernel, 1, "SAME")
    return winograd.convolve(x, winograd.transform_kernel(kernel, x.shape[1] * x.shape[2]))
