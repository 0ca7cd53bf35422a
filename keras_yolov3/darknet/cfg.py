"""A cfg file's meaning: from sections to a plan. Defaults are Darknet's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from keras_yolov3.architecture.plan import (
    Activation,
    AvgPool,
    Conv,
    Dropout,
    Feature,
    Layer,
    MaxPool,
    Plan,
    Route,
    ScaleChannels,
    Shortcut,
    Upsample,
    Yolo,
    feature_after,
)
from keras_yolov3.architecture.spec import SHOW_SCORE
from keras_yolov3.darknet.sections import Section, read_sections
from keras_yolov3.errors import InputError
from keras_yolov3.geometry.resize import Size, parse_size

_TRAINING_ONLY = frozenset({
    "beta_nms", "burnin_update", "cls_normalizer", "counters_per_class", "delta_normalizer",
    "dont_update", "dropblock", "dropblock_size", "dropblock_size_abs", "focal_loss",
    "ignore_thresh", "iou_loss", "iou_normalizer", "iou_thresh", "iou_thresh_kind", "jitter",
    "label_smooth_eps", "learning_rate", "max", "max_delta", "obj_normalizer", "objectness_smooth",
    "onlyforward", "random", "resize", "show_details", "stopbackward", "train_only_bn",
    "truth_thresh", "uc_normalizer",
    "nms_threshold", "thresh",  # OpenCV's, for thresholds that are arguments here
})  # fmt: skip
"""Options that do not change what a trained network detects."""


@dataclass(frozen=True)
class Cfg:
    plan: Plan
    size: Size
    anchors: tuple[tuple[float, float], ...]
    class_count: int
    letterbox: bool | None
    """The `letter_box` option, or None where the file is silent."""
    threshold: float = SHOW_SCORE
    """Our own `score_threshold` option, which Darknet and OpenCV pass over."""


def read_cfg(path: Path) -> Cfg:
    sections = read_sections(path)
    if not sections or sections[0].name not in ("net", "network"):
        raise InputError(f"{path} is not a Darknet cfg: it does not start with [net].")
    net = sections[0]
    reader = _LayerReader(int(net.choice("channels", "3", ("1", "3"))))
    plan = Plan(tuple(map(reader.read, sections[1:])), reader.image.channels)
    if not plan.yolos:
        raise InputError(f"{path} has no [yolo] section, so it is not a YOLOv3 detector.")
    sides = net.number("height", 0), net.number("width", 0)
    try:
        size = parse_size(sides, plan.stride)
    except InputError as error:
        raise net.error(str(error), "width") from None
    letterbox = bool(net.number("letter_box", 0, least=0)) if "letter_box" in net.options else None
    threshold = net.number("score_threshold", SHOW_SCORE, least=0)
    return Cfg(plan, size, tuple(reader.anchors), reader.class_count, letterbox, threshold)


class _LayerReader:
    """Reads sections in order, and checks each against the shapes of those before it."""

    def __init__(self, channels: int) -> None:
        self.image = self.before = Feature(channels, 1)
        self.features: list[Feature] = []
        self.previous: Layer | None = None
        self.anchors: list[tuple[float, float]] = []
        self.class_count = 0

    def read(self, section: Section) -> Layer:
        readers: dict[str, Callable[[Section], Layer]] = {
            "convolutional": self._conv, "conv": self._conv, "shortcut": self._shortcut,
            "route": self._route, "maxpool": self._max_pool, "max": self._max_pool,
            "upsample": self._upsample, "dropout": self._dropout, "yolo": self._yolo,
            "avgpool": lambda _: AvgPool(), "avg": lambda _: AvgPool(),
            "scale_channels": self._scale_channels,
        }  # fmt: skip
        if section.name not in readers:
            raise section.error("is not a supported section.")
        layer = readers[section.name](section)
        section.refuse_unread(_TRAINING_ONLY)
        if self.previous is None and not isinstance(layer, Conv):
            raise section.error("cannot come first. Expected [convolutional].")
        if isinstance(self.previous, Yolo) and not isinstance(layer, Route):
            raise section.error("cannot read a [yolo] section's output. Expected [route].")
        self.previous, self.before = layer, feature_after(layer, self.before, self.features)
        self.features.append(self.before)
        return layer

    def _conv(self, section: Section) -> Conv:
        filters, size = section.number("filters", 1), section.number("size", 1)
        stride, groups = section.number("stride", 1), section.number("groups", 1)
        padding = section.number("padding", 0, least=0)
        padding = size // 2 if section.number("pad", 0, least=0) else padding
        section.require(dilation=1, stride_x=stride, stride_y=stride, antialiasing=0)
        section.require(binary=0, xnor=0, flipped=0, dontload=0, dontloadscales=0)
        if not size - stride <= 2 * padding < size:
            raise section.error(f"size={size} with padding {padding} breaks the grid.", "pad")
        if self.before.channels % groups or filters % groups:
            counts = f"{self.before.channels} inputs and {filters} filters"
            raise section.error(f"groups={groups} does not divide {counts}.", "groups")
        batch_norm = bool(section.number("batch_normalize", 0, least=0))
        return Conv(
            filters, size, stride, padding, groups, batch_norm, _activation(section, "logistic")
        )

    def _shortcut(self, section: Section) -> Shortcut:
        sources = self._sources(section, "from")
        section.require(alpha=1, beta=1)
        section.choice("weights_type", "none", ["none"])
        if len(sources) > 1 or self.features[sources[0]].stride != self.before.stride:
            raise section.error("must add one layer of the same height and width.", "from")
        return Shortcut(sources[0], _activation(section, "linear"))

    def _scale_channels(self, section: Section) -> ScaleChannels:
        source, *more = self._sources(section, "from")
        section.require(scale_wh=0)
        if more or self.before != Feature(self.features[source].channels, math.inf):
            raise section.error(
                "must follow a pooled layer with as many channels as its source.", "from"
            )
        return ScaleChannels(source, _activation(section, "linear"))

    def _route(self, section: Section) -> Route:
        sources = self._sources(section, "layers")
        groups, group_id = section.number("groups", 1), section.number("group_id", 0, least=0)
        if len({self.features[source].stride for source in sources}) > 1:
            raise section.error("joins layers of different heights and widths.", "layers")
        if group_id >= groups or any(self.features[i].channels % groups for i in sources):
            raise section.error(f"cannot take group {group_id} of {groups}.", "groups")
        return Route(sources, groups, group_id)

    def _max_pool(self, section: Section) -> MaxPool:
        stride = section.number("stride", 1)
        size = section.number("size", stride)
        section.require(padding=size - 1, stride_x=stride, stride_y=stride)
        section.require(maxpool_depth=0, antialiasing=0)
        return MaxPool(size, stride)

    def _upsample(self, section: Section) -> Upsample:
        section.require(scale=1)
        return Upsample(section.number("stride", 2))

    def _dropout(self, section: Section) -> Dropout:
        return Dropout(section.number("probability", 0.5, least=0))

    def _yolo(self, section: Section) -> Yolo:
        classes, count = section.number("classes", 20), section.number("num", 1)
        sides, mask = section.numbers("anchors", float), section.numbers("mask", int)
        mask = mask or list(range(count))
        section.require(new_coords=0)
        section.choice("nms_kind", "default", ("default", "greedynms"))
        anchors = list(zip(sides[::2], sides[1::2], strict=False))
        if len(sides) % 2 or min(sides, default=0) <= 0:
            raise section.error("expected anchors as pairs of positive numbers.", "anchors")
        if not all(0 <= index < min(count, len(anchors)) for index in mask):
            raise section.error(f"mask {mask} is outside num={count} or the anchors.", "mask")
        if self.class_count not in (0, classes):
            raise section.error(
                f"has {classes} classes, an earlier head {self.class_count}.", "classes"
            )
        filters, conv = len(mask) * (5 + classes), self.previous
        if not isinstance(conv, Conv) or conv.groups > 1 or conv.filters != filters:
            raise section.error(
                f"with classes={classes} must follow a plain convolution of filters={filters}, "
                f"but the layer before it has {self.before.channels}.",
                "classes",
            )
        if math.isinf(self.before.stride):
            raise section.error("follows [avgpool], which leaves it no grid.")
        self.class_count = classes
        # Heads nearly always repeat one list. One that does not gets its own part of the model's.
        offset = 0 if self.anchors[: len(anchors)] == anchors else len(self.anchors)
        self.anchors[offset : offset + len(anchors)] = anchors
        return Yolo(tuple(offset + i for i in mask), section.number("scale_x_y", 1.0, least=0.5))

    def _sources(self, section: Section, key: str) -> tuple[int, ...]:
        here = len(self.features)
        sources = tuple(i + here if i < 0 else i for i in section.numbers(key, int))
        if not sources or not all(0 <= source < here for source in sources):
            raise section.error(f"{key} must name earlier layers, from 0 to {here - 1}.", key)
        return sources


def _activation(section: Section, default: str) -> Any:
    return section.choice("activation", default, get_args(Activation))
