"""A network as a list of layers, numbered as in a Darknet cfg.

A layer reads the one before it unless it names its sources. The built-in architectures and
imported cfg files are both plans, so everything downstream treats them alike.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

Activation = Literal["leaky", "relu", "relu6", "linear", "logistic", "mish", "swish"]


class _Layer(msgspec.Struct, frozen=True, tag=str.lower, omit_defaults=True):
    pass


class Conv(_Layer, frozen=True):
    """Convolution, then batch norm or a bias, then an activation."""

    filters: int
    size: int
    stride: int = 1
    padding: int = 0
    groups: int = 1
    batch_norm: bool = True
    activation: Activation = "leaky"

    @property
    def is_pointwise(self) -> bool:
        return self.size == self.stride == self.groups == 1

    def is_depthwise(self, inputs: int) -> bool:
        return 1 < self.groups == self.filters == inputs


class Shortcut(_Layer, frozen=True):
    """Adds an earlier layer's output, in as many channels as both have."""

    source: int
    activation: Activation = "linear"


class Route(_Layer, frozen=True):
    """Concatenates earlier outputs, or one of `groups` equal slices of each."""

    sources: tuple[int, ...]
    groups: int = 1
    group_id: int = 0


class MaxPool(_Layer, frozen=True):
    size: int
    stride: int


class AvgPool(_Layer, frozen=True):
    """Each channel's mean over the whole image: the squeeze of squeeze-and-excite."""


class ScaleChannels(_Layer, frozen=True):
    """An earlier layer's output, times one factor a channel from the layer before: the excite."""

    source: int
    activation: Activation = "linear"


class Upsample(_Layer, frozen=True):
    stride: int = 2


class Dropout(_Layer, frozen=True):
    """Passes its input on, in training too. It is kept for the numbering and for export."""

    probability: float


class Yolo(_Layer, frozen=True):
    """Marks the layer before it as a head's output, for the anchors that `mask` lists."""

    mask: tuple[int, ...]
    scale_xy: float = 1.0


Layer = Conv | Shortcut | Route | MaxPool | AvgPool | ScaleChannels | Upsample | Dropout | Yolo


class Feature(NamedTuple):
    """What is known of a layer's output before any image is."""

    channels: int
    stride: float
    """Pixels to a cell. It is infinite where the whole image is one cell."""


class Plan(msgspec.Struct, frozen=True):
    layers: tuple[Layer, ...]
    channels: int = 3
    """1 for a network that looks at greyscale."""
    backbone_length: int = 0
    """How many of the first layers are the backbone. Where nobody says, it is worked out."""

    def __post_init__(self) -> None:
        if not self.backbone_length and self.yolos:
            length = _likely_backbone(self.layers, min(self.yolos))
            msgspec.structs.force_setattr(self, "backbone_length", length)

    def features(self) -> list[Feature]:
        """Each layer's output. One more stands last, so that index −1 is the image."""
        found = [Feature(self.channels, 1)]
        for layer in self.layers:
            found.insert(-1, feature_after(layer, found[len(found) - 2], found))
        return found

    @property
    def convs(self) -> dict[int, Conv]:
        return {i: layer for i, layer in enumerate(self.layers) if isinstance(layer, Conv)}

    @property
    def yolos(self) -> dict[int, Yolo]:
        return {i: layer for i, layer in enumerate(self.layers) if isinstance(layer, Yolo)}

    @property
    def stride(self) -> int:
        """What both sides of an input must be a multiple of."""
        return math.lcm(*(math.ceil(f.stride) for f in self.features() if math.isfinite(f.stride)))

    @property
    def outputs(self) -> list[int]:
        """The convolution that gives each head's logits."""
        return [index - 1 for index in self.yolos]

    @property
    def backbone_outputs(self) -> list[int]:
        """The layers of the backbone that the heads read, finest first."""
        routes = (
            layer for layer in self.layers[self.backbone_length :] if isinstance(layer, Route)
        )
        read = {self.backbone_length - 1, *(source for route in routes for source in route.sources)}
        return sorted(index for index in read if index < self.backbone_length)

    def sources(self, index: int) -> tuple[int, ...]:
        """The layers that a layer reads."""
        match layer := self.layers[index]:
            case Route():
                return layer.sources
            case Shortcut() | ScaleChannels():
                return index - 1, layer.source
        return (index - 1,)

    def kernel_shapes(self) -> dict[int, tuple[int, int, int, int]]:
        """Height, width, inputs of a group and filters, for each convolution."""
        features = self.features()
        return {
            i: (conv.size, conv.size, features[i - 1].channels // conv.groups, conv.filters)
            for i, conv in self.convs.items()
        }

    def with_masks(self, masks: Sequence[tuple[int, ...]]) -> "Plan":
        """The same network, with other anchors for its heads."""
        layers = list(self.layers)
        for (i, yolo), mask in zip(self.yolos.items(), masks, strict=False):
            layers[i] = Yolo(mask, yolo.scale_xy)
        return msgspec.structs.replace(self, layers=tuple(layers))

    def for_classes(self, count: int) -> "Plan":
        """The same network, with output convolutions for `count` classes."""
        layers = list(self.layers)
        for i, yolo in zip(self.outputs, self.yolos.values(), strict=True):
            layers[i] = msgspec.structs.replace(layers[i], filters=len(yolo.mask) * (5 + count))
        return msgspec.structs.replace(self, layers=tuple(layers))


def _likely_backbone(layers: Sequence[Layer], first_head: int) -> int:
    """For a cfg file: it ends with its last shortcut or, with none, where the heads part ways."""
    if shortcuts := [i for i in range(first_head) if isinstance(layers[i], Shortcut)]:
        return shortcuts[-1] + 1
    routes = [layer for layer in layers[first_head:] if isinstance(layer, Route)]
    return max(1, min(routes[0].sources) if routes else first_head - 1)


def feature_after(layer: Layer, before: Feature, earlier: Sequence[Feature]) -> Feature:
    """A layer's output, given that of the layer before it and those of all earlier ones."""
    match layer:
        case Conv():
            return Feature(layer.filters, before.stride * layer.stride)
        case MaxPool():
            return Feature(before.channels, before.stride * layer.stride)
        case AvgPool():
            return Feature(before.channels, math.inf)
        case ScaleChannels():
            return earlier[layer.source]
        case Upsample():
            return Feature(before.channels, before.stride / layer.stride)
        case Route():
            channels = sum(earlier[source].channels for source in layer.sources)
            return Feature(channels // layer.groups, earlier[layer.sources[0]].stride)
    return before
