"""The layers that hold weights. Tensors are `[batch, height, width, channels]`."""

import math
from collections.abc import Callable
from typing import Any

import keras
import msgspec
from keras import ops

from keras_yolov3.architecture.plan import Activation, Conv
from keras_yolov3.geometry.boxes import Tensor

EPSILON = 1e-5
"""Darknet's, with which published weights were trained. Keras's default is 1e-3."""

MOMENTUM = 0.9
"""At Keras's 0.99 the statistics lag so far that a short run detects nothing."""

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "leaky": lambda x: ops.leaky_relu(x, 0.1),
    "relu": ops.relu,
    "relu6": ops.relu6,
    "linear": lambda x: x,
    "logistic": ops.sigmoid,
    "mish": lambda x: x * ops.tanh(ops.softplus(x)),
    "swish": ops.silu,
}


def convolve(x: Tensor, kernel: Tensor, conv: Conv) -> Tensor:
    """Darknet's convolution. `kernel` is `[size, size, inputs of a group, filters]`."""
    # Darknet pads all sides alike. With a stride, "same" pads only below and to the right.
    padding = "same" if conv.stride == 1 else "valid"
    if conv.stride > 1 and conv.padding:
        x = ops.pad(x, [(0, 0), (conv.padding,) * 2, (conv.padding,) * 2, (0, 0)])
    if conv.groups == 1:
        return ops.conv(x, kernel, conv.stride, padding)
    if conv.groups == x.shape[-1]:
        kernel = ops.reshape(kernel, (conv.size, conv.size, conv.groups, -1))
        return ops.depthwise_conv(x, kernel, conv.stride, padding)
    # TensorFlow's own grouped convolution needs XLA on a CPU, which neither export can hold.
    groups = zip(ops.split(x, conv.groups, -1), ops.split(kernel, conv.groups, -1), strict=True)
    return ops.concatenate([ops.conv(*group, conv.stride, padding) for group in groups], -1)


@keras.saving.register_keras_serializable("keras_yolov3")
class FusedBatchNorm(keras.layers.BatchNormalization):
    """Keras's batch norm, with statistics that start at the first batch. One op on TensorFlow."""

    in_float32 = False
    """`acceleration.training` sets this where that is faster than the layer's own precision."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if not (training and self.trainable):
            return super().call(inputs, training=training)
        outputs, mean, variance = self._normalize(inputs)
        # The first batch replaces the initial variance of one. That can be so much too large
        # that what is left of it after fifty steps would still spoil the detections.
        kept = ops.where(ops.all(self.moving_variance.value == 1), 0.0, self.momentum)
        for moving, batch in (self.moving_mean, mean), (self.moving_variance, variance):
            moving.assign(moving * kept + batch * (1 - kept))
        return outputs

    def _normalize(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The result, and the batch's mean and unbiased variance."""
        if keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            given = tf.cast(x, "float32" if self.in_float32 else x.dtype), self.gamma, self.beta
            y, mean, variance = tf.compat.v1.nn.fused_batch_norm(*given, epsilon=self.epsilon)
            return tf.cast(y, x.dtype), mean, variance
        exact, count = ops.cast(x, "float32"), math.prod(x.shape[:3])
        mean, variance = ops.moments(exact, (0, 1, 2))
        y = ops.batch_normalization(exact, mean, variance, -1, self.beta, self.gamma, self.epsilon)
        return ops.cast(y, x.dtype), mean, variance * (count / max(count - 1, 1))


@keras.saving.register_keras_serializable("keras_yolov3")
class ConvBlock(keras.layers.Layer):
    """Convolution, then batch norm or a bias, then an activation."""

    def __init__(self, conv: Conv | dict, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.conv = msgspec.convert(conv, Conv)
        self.convolve_in_training = convolve
        self.when_frozen: Callable[[ConvBlock, Tensor], Tensor] | None = None
        """`acceleration.training` may put faster ways to the same results in these two."""

    def build(self, shape: tuple[int, ...]) -> None:
        conv = self.conv
        kernel_shape = conv.size, conv.size, shape[-1] // conv.groups, conv.filters
        # Under batch norm a kernel's scale sets only how fast it learns: small is fast.
        initializer = keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform")
        self.kernel = self.add_weight(kernel_shape, initializer, name="kernel")
        if conv.batch_norm:
            self.norm = FusedBatchNorm(
                momentum=MOMENTUM,
                epsilon=EPSILON,
                dtype=self.dtype_policy,
                trainable=self.trainable,
                name="norm",
            )
            self.norm.build((None, None, None, conv.filters))
        else:
            self.bias = self.add_weight((conv.filters,), "zeros", name="bias")

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        if training and self.when_frozen and not self.trainable_weights:
            x = self.when_frozen(self, x)
        else:
            x = (self.convolve_in_training if training else convolve)(x, self.kernel, self.conv)
            x = self.norm(x, training=training) if self.conv.batch_norm else x + self.bias
        return ACTIVATIONS[self.conv.activation](x)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"conv": msgspec.to_builtins(self.conv)}

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        height, width = (side and side // self.conv.stride for side in shape[1:3])
        return shape[0], height, width, self.conv.filters

    def channel_weights(self) -> list[keras.Variable]:
        """The `[filters]` weights, in the order of Darknet's files."""
        if not self.conv.batch_norm:
            return [self.bias]
        return [self.norm.beta, self.norm.gamma, self.norm.moving_mean, self.norm.moving_variance]

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and bias of one convolution that does the batch norm's work too."""
        if not self.conv.batch_norm:
            return self.kernel * 1.0, self.bias * 1.0  # copies, which later training leaves alone
        beta, gamma, mean, variance = self.channel_weights()
        scale = gamma * ops.rsqrt(variance + self.norm.epsilon)
        return ops.cast(self.kernel, scale.dtype) * scale, beta - mean * scale
