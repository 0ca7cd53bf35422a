"""Keras's optimisers, set up for a YOLOv3."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.model import YOLOv3

_WIDEST_FOR_MUON = 256
"""Its work grows as the square of a kernel's shorter side, and beyond this outweighs a step's."""


@keras.saving.register_keras_serializable("keras_yolov3")
class BoostedAdamW(keras.optimizers.AdamW):
    """AdamW with a higher rate for some layers.

    Adam moves a weight by about the learning rate a step. That suits kernels under batch norm,
    whose scale is free, but the output logits must travel several units.
    """

    def __init__(self, boosted: Sequence[str], boost: Sequence[float], **kwargs: Any) -> None:
        """`boosted` are the names of layers. `boost` is repeated over their channels."""
        super().__init__(**kwargs)
        self._boosted, self._boost = frozenset(boosted), tuple(boost)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"boosted": sorted(self._boosted), "boost": self._boost}

    def update_step(self, gradient: Any, variable: keras.Variable, learning_rate: Any) -> None:
        if _layer_of(variable) in self._boosted:
            learning_rate = learning_rate * np.resize(
                np.array(self._boost, np.float32), variable.shape[-1]
            )
        super().update_step(gradient, variable, learning_rate)


def _layer_of(variable: keras.Variable) -> str:
    path = getattr(variable, "path", variable.name)  # TensorFlow passes its own variables
    return next((part for part in path.split("/") if part.startswith("conv_")), "")


@keras.saving.register_keras_serializable("keras_yolov3")
class BoostedMuon(BoostedAdamW):
    """Muon (Jordan et al., 2024) for narrow hidden kernels, and `BoostedAdamW` for all else.

    A kernel moves by its momentum with all singular values made alike, so that rare features are
    learnt as fast as common ones. Keras's own Muon takes only matrices.
    """

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._drifts = {
            _layer_of(kernel): self.add_variable_from_reference(kernel, "drift")
            for kernel in filter(self._suits, variables)
        }

    def _suits(self, variable: keras.Variable) -> bool:
        shape = tuple(variable.shape)
        is_dense = len(shape) == 4 and shape[2] > 3  # neither depthwise, nor reading the image
        is_narrow = min(math.prod(shape[:-1]), shape[-1]) <= _WIDEST_FOR_MUON
        return is_dense and is_narrow and _layer_of(variable) not in self._boosted

    def update_step(self, gradient: Any, variable: keras.Variable, learning_rate: Any) -> None:
        if not self._suits(variable):
            super().update_step(gradient, variable, learning_rate)
            return
        shape, momentum = tuple(variable.shape), self._drifts[_layer_of(variable)]
        sides = math.prod(shape[:-1]), shape[-1]
        self.assign(momentum, momentum * self.beta_1 + gradient)
        direction = orthogonalized(ops.reshape(gradient + self.beta_1 * momentum, sides))
        step = 0.2 * math.sqrt(max(sides))  # which makes it as long as Adam's typically is
        self.assign_sub(variable, ops.reshape(direction, shape) * (learning_rate * step))


def orthogonalized(matrix: Tensor) -> Tensor:
    """With its larger singular values near 1, by Newton-Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return ops.transpose(orthogonalized(ops.transpose(matrix)))
    x = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + 1e-7)
    for _ in range(4):
        gram = x @ ops.transpose(x)
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x


def make_optimizer(
    model: YOLOv3,
    kind: str,
    weight_decay: float,
    output_boost: float,
    momentum: float = 0.9,
    class_boost: float = 1,
) -> keras.optimizers.Optimizer:
    """`adamw`, `muon` or `sgd`, with weight decay on kernels only. A `Schedule` sets the rate."""
    if kind == "sgd":
        # Darknet's decay passes through the momentum, which multiplies it. Keras's does not.
        optimizer = keras.optimizers.SGD(
            momentum=momentum, weight_decay=weight_decay / (1 - momentum)
        )
    else:
        outputs = [model.blocks()[index].name for index in model.plan.outputs]
        boost = [output_boost] * 5 + [max(output_boost, class_boost)] * len(model.class_names)
        optimizer = (BoostedMuon if kind == "muon" else BoostedAdamW)(
            outputs, boost, beta_1=momentum, beta_2=0.99, weight_decay=weight_decay
        )
    optimizer.exclude_from_weight_decay([v for v in model.weights if v.ndim == 1])
    return optimizer
