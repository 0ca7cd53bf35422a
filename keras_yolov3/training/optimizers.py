"""Keras's optimisers, set up for a YOLOv3."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_yolov3.model import YOLOv3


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
        path = getattr(variable, "path", variable.name)  # TensorFlow passes its own variables
        if not self._boosted.isdisjoint(path.split("/")):
            learning_rate = learning_rate * np.resize(
                np.array(self._boost, np.float32), variable.shape[-1]
            )
        super().update_step(gradient, variable, learning_rate)


def make_optimizer(
    model: YOLOv3,
    kind: str,
    weight_decay: float,
    output_boost: float,
    momentum: float = 0.9,
    class_boost: float = 1,
) -> keras.optimizers.Optimizer:
    """`adamw` or `sgd`, with weight decay on kernels only. A `Schedule` sets the rate."""
    if kind == "sgd":
        # Darknet's decay passes through the momentum, which multiplies it. Keras's does not.
        optimizer = keras.optimizers.SGD(
            momentum=momentum, weight_decay=weight_decay / (1 - momentum)
        )
    else:
        outputs = [model.blocks()[index].name for index in model.plan.outputs]
        boost = [output_boost] * 5 + [max(output_boost, class_boost)] * len(model.class_names)
        optimizer = BoostedAdamW(
            outputs, boost, beta_1=momentum, beta_2=0.99, weight_decay=weight_decay
        )
    optimizer.exclude_from_weight_decay([v for v in model.weights if v.ndim == 1])
    return optimizer
