"""The three official networks, layer for layer as Darknet's cfg files number them."""

from keras_yolov3.architecture.plan import (
    Conv,
    Layer,
    MaxPool,
    Plan,
    Route,
    Shortcut,
    Upsample,
    Yolo,
)
from keras_yolov3.errors import InputError, check_choice

_ANCHORS = (
    *((10, 13), (16, 30), (33, 23)),
    *((30, 61), (62, 45), (59, 119)),
    *((116, 90), (156, 198), (373, 326)),
)
_TINY_ANCHORS = (10, 14), (23, 27), (37, 58), (81, 82), (135, 169), (344, 319)

COCO_ANCHORS = {"yolov3": _ANCHORS, "yolov3-tiny": _TINY_ANCHORS, "yolov3-spp": _ANCHORS}
ARCHITECTURES = tuple(COCO_ANCHORS)


def official_plan(architecture: str, class_count: int, width: float = 1.0) -> Plan:
    """`width` multiplies every layer's channels, which stay multiples of 8."""
    check_choice("architecture", architecture, ARCHITECTURES)
    if not 0 < width <= 2:
        raise InputError(f"Expected a width over 0 and up to 2, got {width}.")
    net = _Builder(class_count, width)
    if architecture == "yolov3-tiny":
        _tiny(net)
    else:
        _heads(net, _darknet53(net), spp=architecture == "yolov3-spp")
    return Plan(tuple(net.layers))


class _Builder:
    """Each method appends layers and returns the number of the last."""

    def __init__(self, class_count: int, width: float) -> None:
        self.layers: list[Layer] = []
        self.class_count, self.width = class_count, width

    def add(self, layer: Layer) -> int:
        self.layers.append(layer)
        return len(self.layers) - 1

    def block(self, filters: int, size: int, stride: int = 1) -> int:
        filters = 8 * max(1, round(filters * self.width / 8))
        return self.add(Conv(filters, size, stride, padding=size // 2))

    def residual(self, filters: int, source: int) -> int:
        self.block(filters // 2, 1)
        self.block(filters, 3)
        return self.add(Shortcut(source))

    def pyramid_pooling(self, source: int) -> int:
        pools = [self.add(MaxPool(5, 1))]
        for size in (9, 13):
            self.add(Route((source,)))
            pools.append(self.add(MaxPool(size, 1)))
        return self.add(Route((*reversed(pools), source)))

    def merge(self, filters: int, coarse: int, skip: int) -> int:
        self.add(Route((coarse,)))
        self.block(filters, 1)
        return self.add(Route((self.add(Upsample(2)), skip)))

    def output(self, filters: int, mask: tuple[int, ...]) -> int:
        self.block(filters, 3)
        channels = len(mask) * (5 + self.class_count)
        self.add(Conv(channels, 1, batch_norm=False, activation="linear"))
        return self.add(Yolo(mask))


def _darknet53(net: _Builder) -> list[int]:
    """Returns the last layer of each stage."""
    net.block(32, 3)
    stages = []
    for filters, units in (64, 1), (128, 2), (256, 8), (512, 8), (1024, 4):
        x = net.block(filters, 3, stride=2)
        for _ in range(units):
            x = net.residual(filters, x)
        stages.append(x)
    return stages


def _heads(net: _Builder, stages: list[int], spp: bool) -> None:
    x = stages[4]
    for stage, filters, mask in (4, 512, (6, 7, 8)), (3, 256, (3, 4, 5)), (2, 128, (0, 1, 2)):
        if stage < 4:
            net.merge(filters, x, stages[stage])
        net.block(filters, 1)
        net.block(2 * filters, 3)
        x = net.block(filters, 1)
        if spp and stage == 4:
            net.pyramid_pooling(x)
            net.block(filters, 1)
        net.block(2 * filters, 3)
        x = net.block(filters, 1)
        net.output(2 * filters, mask)


def _tiny(net: _Builder) -> None:
    for filters in 16, 32, 64, 128, 256:
        skip = net.block(filters, 3)
        net.add(MaxPool(2, 2))
    net.block(512, 3)
    net.add(MaxPool(2, 1))
    net.block(1024, 3)
    coarse = net.block(256, 1)
    net.output(512, (3, 4, 5))
    net.merge(128, coarse, skip)
    net.output(256, (0, 1, 2))
