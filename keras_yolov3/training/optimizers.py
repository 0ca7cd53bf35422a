"""Keras's optimisers, set up for a YOLOv3."""

from typing import Any

import keras

from keras_yolov3.model import YOLOv3


class BoostedAdamW(keras.optimizers.AdamW):
    """AdamW with a higher rate for some variables.

    Adam moves a weight by about the learning rate a step. That suits kernels under batch norm,
    whose scale is free, but the output logits must travel several units.
    """

    def __init__(self, boosted: list[keras.Variable], boost: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._boosted, self._boost = {self._var_key(variable) for variable in boosted}, boost

    def update_step(self, gradient: Any, variable: keras.Variable, learning_rate: Any) -> None:
        boost = self._boost if self._var_key(variable) in self._boosted else 1.0
        super().update_step(gradient, variable, learning_rate * boost)


def make_optimizer(
    model: YOLOv3, kind: str, weight_decay: float, output_boost: float, momentum: float = 0.9
) -> keras.optimizers.Optimizer:
    """`adamw` or `sgd`, with weight decay on kernels only. A `Schedule` sets the rate."""
    if kind == "sgd":
        # Darknet's decay passes through the momentum, which multiplies it. Keras's does not.
        optimizer = keras.optimizers.SGD(
            momentum=momentum, weight_decay=weight_decay / (1 - momentum)
        )
    else:
        outputs = [v for index in model.plan.yolos for v in model.blocks()[index - 1].weights]
        optimizer = BoostedAdamW(
            outputs, output_boost, beta_1=momentum, beta_2=0.99, weight_decay=weight_decay
        )
    optimizer.exclude_from_weight_decay([v for v in model.weights if v.ndim == 1])
    return optimizer
