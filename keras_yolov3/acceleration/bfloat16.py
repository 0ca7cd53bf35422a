"""Ways around the bfloat16 operations that oneDNN has only reference code for, which is several
times slower."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf

from keras_yolov3.architecture.plan import Conv

Convolve = Callable[[tf.Tensor, tf.Tensor, Conv], tf.Tensor]

_VECTOR = 16


def avoid_slow_kernels(block: Any, plain: Convolve) -> None:
    conv = block.conv
    if conv.batch_norm and conv.filters % _VECTOR:
        block.norm.in_float32 = True
    if conv.is_depthwise(block.kernel.shape[2] * conv.groups):
        if conv.stride > 1:
            block.convolve_in_training = partial(_in_float32, plain)
        elif conv.size > 3 and conv.size % 2:
            block.convolve_in_training = partial(_large_depthwise, plain)


def _in_float32(convolve: Convolve, x: tf.Tensor, kernel: tf.Tensor, conv: Conv) -> tf.Tensor:
    return tf.cast(convolve(tf.cast(x, tf.float32), tf.cast(kernel, tf.float32), conv), x.dtype)


def _large_depthwise(convolve: Convolve, x: tf.Tensor, kernel: tf.Tensor, conv: Conv) -> tf.Tensor:
    """With both gradients as forward convolutions."""
    margin, channels = conv.size // 2, conv.filters

    @tf.custom_gradient
    def run(x: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def gradients(dy: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            # The batch becomes one tall image, and its gradient a kernel of nearly that size.
            padded = tf.pad(x, [(0, 0), (margin, margin), (margin, margin), (0, 0)])
            tall = tf.reshape(padded, [1, -1, tf.shape(padded)[2], channels])
            spaced = tf.pad(dy, [(0, 0), (0, 2 * margin), (0, 0), (0, 0)])
            window = tf.reshape(spaced, [-1, tf.shape(dy)[2], channels, 1])[: -2 * margin]
            of_kernel = tf.nn.depthwise_conv2d(tall, window, [1] * 4, "VALID")
            return convolve(dy, kernel[::-1, ::-1], conv), tf.reshape(of_kernel, kernel.shape)

        return convolve(x, kernel, conv), gradients

    return run(x, tf.convert_to_tensor(kernel))
