"""One step's cut: a model of a given speed, by fewer heads, a smaller input and fewer channels."""

import logging
import math
from functools import cache

import numpy as np

from keras_yolov3.compression.importance import importance
from keras_yolov3.compression.pruning import channels_to_remove
from keras_yolov3.compression.search import Step
from keras_yolov3.compression.surgery import without
from keras_yolov3.compression.timing import time_network
from keras_yolov3.datasets.dataset import Dataset, Split
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.geometry.resize import Size
from keras_yolov3.loading import load_model
from keras_yolov3.model import YOLOv3

log = logging.getLogger(__name__)

_IDLE = 0.003
"""A head or input pixels go if the model loses no more AP than this without them. Training mends
lost channels, but hardly these."""
_TRIES = 4


class Cutter:
    """Cuts one model, whose time and AP are known. What it learns of it serves the next cut too."""

    def __init__(self, model: YOLOv3, step: Step, data: Dataset, seed: int) -> None:
        self._step, self._data, self._seed = step, data, seed
        self._model = model = _without_idle_heads(model, data["val"], step.ap)
        self._ap_at = cache(lambda size: evaluate(model, data["val"], size=size).ap)
        self._ranked = cache(self._rank)

    def __call__(self, aim: float) -> YOLOv3:
        """A copy that takes about `aim` milliseconds, and needs training."""
        # The input gives at most half of the gain, by logarithm, unless the channels run out.
        gain = aim / self._step.milliseconds
        model, ranks, now = self._ranked(self._bearable_size(gain**0.25))
        share = aim / now
        least = share * gain  # for a network whose time is mostly overhead, which no cut removes
        for _ in range(_TRIES):
            channels, reached = channels_to_remove(model.plan, ranks, share)
            small = without(model, channels)
            if reached > share:
                small.spec = small.spec.changed(size=_scaled(model, math.sqrt(share / reached)))
            if (taken := time_network(small)) <= aim or share == least:
                break
            share = max(share * 0.97 * aim / taken, least)
        log.info(
            "Cut to %.1f ms: %dx%d, with %d convolutions, %d heads and %s weights.",
            *(taken, *small.size, len(small.plan.convs), len(small.heads)),
            f"{small.count_params():,}",
        )
        return small

    def _bearable_size(self, least: float) -> Size | None:
        sizes = sorted(
            {_scaled(self._model, least**part) for part in (1, 0.5)} - {self._model.size}
        )
        return next((size for size in sizes if self._ap_at(size) >= self._step.ap - _IDLE), None)

    def _rank(self, size: Size | None) -> tuple[YOLOv3, np.ndarray, float]:
        """The model at that size, its channels' importance, and its milliseconds."""
        model = load_model(self._model, size=size)
        return model, importance(model, self._data["train"], self._seed), time_network(model)


def _without_idle_heads(model: YOLOv3, val: Split, ap: float) -> YOLOv3:
    for head in model.plan.yolos if len(model.heads) > 1 else ():
        if evaluate(small := without(model, heads=[head]), val).ap >= ap - _IDLE:
            return _without_idle_heads(small, val, ap)
    return model


def _scaled(model: YOLOv3, factor: float) -> Size:
    stride = model.plan.stride
    height, width = (stride * max(1, round(side * factor / stride)) for side in model.size)
    return height, width
