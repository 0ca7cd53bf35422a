"""A smaller copy of a model: without some channels, residual units or heads."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from keras_yolov3.architecture.plan import Layer, Plan, Route, ScaleChannels, Shortcut
from keras_yolov3.compression.channels import channel_ids, residual_units
from keras_yolov3.model import YOLOv3


def without(model: YOLOv3, channels: Collection[int] = (), heads: Collection[int] = ()) -> YOLOv3:
    """A copy that lacks the `channels` with those ids, and the `heads` with those layer numbers.

    A residual unit goes with the last channel of any of its layers.
    """
    kept = [~np.isin(ids, list(channels)) for ids in channel_ids(model.plan)]
    plan, numbers = smaller_plan(model.plan, kept, heads)
    spec = model.spec
    small = YOLOv3(spec.class_names, plan, size=spec.size, anchors=spec.anchors)
    small.spec = spec.changed(masks=small.spec.masks)
    old_blocks = model.blocks()
    for index, block in small.blocks().items():
        old, inputs, outputs = old_blocks[at := numbers[index]], kept[at - 1], kept[at]
        kernel = old.kernel.numpy()[..., outputs]
        block.kernel.assign(kernel[:, :, inputs] if old.conv.groups == 1 else kernel)
        for weight, source in zip(block.channel_weights(), old.channel_weights(), strict=True):
            weight.assign(source.numpy()[outputs])
    return small


def smaller_plan(
    plan: Plan, kept: list[np.ndarray], heads: Collection[int] = ()
) -> tuple[Plan, list[int]]:
    """The plan with each layer's `kept` channels, and the number that each of its layers had."""
    layers = list(plan.layers)
    for index, conv in plan.convs.items():
        filters = int(kept[index].sum())
        groups = filters if conv.is_depthwise(len(kept[index - 1])) else conv.groups
        layers[index] = replace(conv, filters=filters, groups=groups)
    skipped = {
        end: branch.start - 1
        for end, branch in residual_units(plan).items()
        if not all(kept[index].any() for index in branch)
    }

    needed = set(plan.yolos) - set(heads)
    for index in reversed(range(len(layers))):
        if index in needed:
            needed.update([skipped[index]] if index in skipped else plan.sources(index))
    numbers = sorted(needed - {-1, *skipped})
    new = {old: index for index, old in enumerate(numbers)}
    for end, source in skipped.items():  # in order, so a source that was skipped is known already
        new[end] = new.get(source, -1)
    backbone = sum(old < plan.backbone_length for old in numbers)
    renumbered = tuple(_renumbered(layers[old], new) for old in numbers)
    return Plan(renumbered, plan.channels, backbone), numbers


def _renumbered(layer: Layer, new: dict[int, int]) -> Layer:
    match layer:
        case Route():
            return replace(layer, sources=tuple(new[source] for source in layer.sources))
        case Shortcut() | ScaleChannels():
            return replace(layer, source=new[layer.source])
    return layer
