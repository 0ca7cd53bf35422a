"""The three official networks, layer for layer as Darknet's cfg files number them."""

from collections.abc import Callable
from functools import partial

from keras_yolov3.architecture import heads, tiny
from keras_yolov3.architecture.builder import Builder
from keras_yolov3.architecture.darknet53 import darknet53
from keras_yolov3.architecture.plan import Plan
from keras_yolov3.errors import InputError, check_choice

_PARTS: dict[str, tuple[Callable, Callable]] = {
    "yolov3": (darknet53, heads.heads),
    "yolov3-tiny": (tiny.backbone, tiny.heads),
    "yolov3-spp": (darknet53, partial(heads.heads, spp=True)),
}
ARCHITECTURES = tuple(_PARTS)
COCO_ANCHORS = {"yolov3": heads.ANCHORS, "yolov3-tiny": tiny.ANCHORS, "yolov3-spp": heads.ANCHORS}


def official_plan(architecture: str, class_count: int, width: float = 1.0) -> Plan:
    """`width` multiplies every layer's channels, which stay multiples of 8."""
    check_choice("architecture", architecture, ARCHITECTURES)
    if not 0 < width <= 2:
        raise InputError(f"Expected a width over 0 and up to 2, got {width}.")
    net, (add_backbone, add_heads) = Builder(class_count, width), _PARTS[architecture]
    features = add_backbone(net)
    backbone_length = len(net.layers)
    add_heads(net, features)
    return Plan(tuple(net.layers), backbone_length=backbone_length)
