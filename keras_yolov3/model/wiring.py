"""Connects a plan's layers. The Keras model and every exported graph are wired here."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_yolov3.architecture.plan import (
    AvgPool,
    Conv,
    MaxPool,
    Plan,
    Route,
    ScaleChannels,
    Shortcut,
    Upsample,
)
from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.model.blocks import ACTIVATIONS

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
"""How much of red, green and blue a greyscale network sees."""

Tap = Callable[[int, Tensor], Tensor]
"""From a layer's number and its output to what takes that output's place."""


def untapped(_: int, x: Tensor) -> Tensor:
    return x


def wire(
    plan: Plan,
    x: Tensor,
    convs: Mapping[int, Callable[[Tensor], Tensor]],
    tap: Tap = untapped,
) -> list[Tensor]:
    """Run `x` through the plan, and return the heads' outputs in the plan's order.

    `convs` has the function for each convolution's number.
    """
    outputs: list[Tensor] = []
    for index, layer in enumerate(plan.layers):
        match layer:
            case Conv():
                x = convs[index](x)
            case Shortcut():
                x = ACTIVATIONS[layer.activation](x + _resized(outputs[layer.source], x.shape[-1]))
            case Route():
                parts = [_group(outputs[source], layer) for source in layer.sources]
                x = ops.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]
            case MaxPool():
                x = _max_pool(x, layer)
            case AvgPool():
                x = ops.mean(x, (1, 2), keepdims=True)
            case ScaleChannels():
                x = ACTIVATIONS[layer.activation](outputs[layer.source] * x)
            case Upsample():
                x = NearestUpsample(layer.stride, name=f"upsample_{index}")(x)
        x = tap(index, x)
        outputs.append(x)
    return [outputs[index] for index in plan.yolos]


@keras.saving.register_keras_serializable("keras_yolov3")
class NearestUpsample(keras.layers.Layer):
    """Nearest-neighbour upsampling, spelled in ops that XNNPACK and the GPU delegate both take."""

    def __init__(self, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.stride, self.built = stride, True

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"stride": self.stride}

    def call(self, x: Tensor) -> Tensor:
        _, height, width, channels = ops.shape(x)
        pixels_repeated = ops.concatenate([x] * self.stride, axis=3)
        rows_repeated = ops.concatenate([pixels_repeated] * self.stride, axis=2)
        return ops.reshape(rows_repeated, (-1, height * self.stride, width * self.stride, channels))

    def compute_output_spec(self, x: keras.KerasTensor) -> keras.KerasTensor:
        height, width = (side and side * self.stride for side in x.shape[1:3])
        return keras.KerasTensor((x.shape[0], height, width, x.shape[3]), x.dtype)


def _resized(x: Tensor, channels: int) -> Tensor:
    """Cut, or pad with zeros, to that many channels."""
    missing = channels - x.shape[-1]
    if missing > 0:
        return ops.pad(x, [(0, 0), (0, 0), (0, 0), (0, missing)])
    return x[:, :, :, :channels] if missing else x


def _group(x: Tensor, route: Route) -> Tensor:
    width = x.shape[-1] // route.groups
    start = route.group_id * width
    return x[:, :, :, start : start + width] if route.groups > 1 else x


def _max_pool(x: Tensor, pool: MaxPool) -> Tensor:
    if pool.stride == 1 or pool.size <= 2:
        return ops.max_pool(x, pool.size, pool.stride, "same")
    # Darknet centres these windows and "same" does not. Mirrored edges change no maximum.
    margins = (pool.size - 1) // 2, pool.size // 2
    x = ops.pad(x, [(0, 0), margins, margins, (0, 0)], mode="reflect")  # GPUs lack "symmetric"
    return ops.max_pool(x, pool.size, pool.stride, "valid")
