"""A pass that gives some of a model's blocks a faster way to train on a CPU."""

from collections.abc import Callable, Iterable
from typing import Any

import keras
from keras import ops

from keras_yolov3.acceleration.hardware import cpu_only, uses_onednn
from keras_yolov3.geometry.boxes import Tensor


def speed_up_training(blocks: Iterable[Any], convolve: Callable) -> None:
    """Give blocks faster ways to what the plain `convolve` does. Exports are unaffected."""
    if keras.backend.backend() != "tensorflow" or not cpu_only():
        return
    from keras_yolov3.acceleration import bfloat16, winograd

    for block in blocks:
        block.when_frozen = _folded
        if block.compute_dtype == "float32" and winograd.suits(block.conv, block.kernel.shape[2]):
            block.convolve_in_training = _by_winograd
        elif block.trainable and block.conv.is_pointwise:
            block.convolve_in_training = _as_product
        if block.trainable and block.compute_dtype == "bfloat16" and uses_onednn():
            bfloat16.avoid_slow_kernels(block, convolve)


def _folded(block: Any, x: Tensor) -> Tensor:
    """A block up to its activation, in the form that oneDNN runs with it as one op."""
    import tensorflow as tf

    kernel, bias = (tf.cast(weight, x.dtype) for weight in block.folded())
    return tf.nn.bias_add(block.convolve_in_training(x, kernel, block.conv), bias)


def _as_product(x: Tensor, kernel: Tensor, _: object) -> Tensor:
    """A 1×1 convolution, in the form whose gradients are quickest."""
    rows = ops.reshape(x, (-1, kernel.shape[2])) @ ops.reshape(kernel, kernel.shape[2:])
    return ops.reshape(rows, (-1, *ops.shape(x)[1:3], kernel.shape[3]))


def _by_winograd(x: Tensor, kernel: Tensor, _: object) -> Tensor:
    import tensorflow as tf

    from keras_yolov3.acceleration import winograd

    if None in x.shape[1:]:  # tiles are laid out as the graph is built, so the size must be known
        return tf.nn.conv2d(x, kernel, 1, "SAME")
    return winograd.convolve(x, winograd.transform_kernel(kernel, x.shape[1] * x.shape[2]))
