"""One step's cut: a model of a given speed, by fewer heads, a smaller input and fewer channels."""

import logging
import math

from keras_yolov3.compression.importance import importance
from keras_yolov3.compression.pruning import channels_to_remove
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


def cut(model: YOLOv3, data: Dataset, now: float, aim: float, seed: int) -> YOLOv3:
    """A copy of a model of `now` milliseconds that takes about `aim`, and needs training."""
    ap = evaluate(model, data["val"]).ap
    model = _without_idle_heads(model, data["val"], ap)
    # The input gives at most half of the gain, by logarithm, unless the channels run out.
    if size := _bearable_size(model, data["val"], ap, (aim / now) ** 0.25):
        model = load_model(model, size=size)
    ranks, share = importance(model, data["train"], seed), aim / time_network(model)
    least = share * aim / now  # for a network whose time is mostly overhead, which no cut removes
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
        *(taken, *small.size, len(small.plan.convs), len(small.heads), f"{small.count_params():,}"),
    )
    return small


def _without_idle_heads(model: YOLOv3, val: Split, ap: float) -> YOLOv3:
    for head in model.plan.yolos if len(model.heads) > 1 else ():
        if evaluate(small := without(model, heads=[head]), val).ap >= ap - _IDLE:
            return _without_idle_heads(small, val, ap)
    return model


def _bearable_size(model: YOLOv3, val: Split, ap: float, least: float) -> Size | None:
    sizes = sorted({_scaled(model, least**part) for part in (1, 0.5)} - {model.size})
    return next((s for s in sizes if evaluate(model, val, size=s).ap >= ap - _IDLE), None)


def _scaled(model: YOLOv3, factor: float) -> Size:
    stride = model.plan.stride
    height, width = (stride * max(1, round(side * factor / stride)) for side in model.size)
    return height, width
