"""The parts of the loss, as the metrics that `fit` shows."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import ops

from keras_yolov3.errors import InputError
from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.model.replicas import over_all_devices


class Costs(NamedTuple):
    """What each positive costs, `[B, P]`, and what each predictor costs as background, `[B, N]`."""

    box: Tensor
    objectness: Tensor
    classes: Tensor
    background: Tensor


def make_metrics(heads: int) -> list[keras.metrics.Mean]:
    names = ["box", "objectness", "class", *(f"head_{index}" for index in range(heads))]
    return [keras.metrics.Mean(f"{name}_loss") for name in names]


def log_costs(
    metrics: Sequence[keras.metrics.Mean],
    costs: Costs,
    divisor: Tensor,
    positives: Tensor,
    head_sizes: Sequence[int],
) -> None:
    """`positives` are `[B, P]` predictors' numbers, and `head_sizes` count each head's."""
    box, objectness, classes, background = map(ops.sum, costs)
    values, start = [box, objectness + background, classes], 0
    for size in head_sizes:
        own = ops.logical_and(positives >= start, positives < start + size)
        found = ops.where(own, costs.box + costs.objectness + costs.classes, 0.0)
        values.append(ops.sum(found) + ops.sum(costs.background[:, start : start + size]))
        start += size
    if len(metrics) > len(values):
        raise InputError(f"log_heads is more than the model's {len(head_sizes)} heads.")
    devices = over_all_devices(ops.ones(()))  # a metric averages over them, and the loss sums
    for metric, value in zip(metrics, values, strict=False):
        metric.update_state(value / divisor * devices)
