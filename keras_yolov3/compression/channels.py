"""Which channels of a network can only be removed together.

A channel that passes through a depthwise convolution, or is added to another by a shortcut, is one
and the same in all those layers. Such channels share an id.
"""

import numpy as np

from keras_yolov3.architecture.plan import Conv, Dropout, Plan, Route, ScaleChannels, Shortcut

FIXED = 0
"""The id of all that must stay: the image, the outputs, and grouped convolutions."""


def channel_ids(plan: Plan) -> list[np.ndarray]:
    """The ids of each layer's output channels. One more stands last: index −1 is the image."""
    parents = [FIXED]

    def root(channel: int) -> int:
        while parents[channel] != channel:
            channel = parents[channel]
        return channel

    def tie(first: list[int], second: list[int]) -> None:
        for pair in zip(first, second, strict=False):  # a shortcut adds as many as both have
            low, high = sorted(map(root, pair))
            parents[high] = low

    ids: dict[int, list[int]] = {-1: [FIXED] * plan.channels}
    for index, layer in enumerate(plan.layers):
        x = ids[index - 1]
        match layer:
            case Conv() if not layer.is_depthwise(len(x)):
                made = list(range(len(parents), len(parents) + layer.filters))
                parents += made
                if layer.groups > 1:
                    tie(x + made, [FIXED] * len(x + made))
                x = made
            case Shortcut() | ScaleChannels():
                tie(x, ids[layer.source])
            case Route():
                x = []
                for source in layer.sources:
                    first, *others = np.reshape(ids[source], (layer.groups, -1)).tolist()
                    for other in others:  # so that the slices stay equal
                        tie(first, other)
                    x += first
        if index in plan.outputs:
            tie(x, [FIXED] * len(x))
        ids[index] = x
    return [np.array([root(c) for c in ids[i]]) for i in [*range(len(plan.layers)), -1]]


def residual_units(plan: Plan) -> dict[int, range]:
    """By their shortcuts, the layers of those branches that the network could do without."""
    features, units = plan.features(), {}
    for end, layer in enumerate(plan.layers):
        if isinstance(layer, Shortcut) and layer.activation == "linear":
            branch = range(layer.source + 1, end)
            read_later = {s for i in range(end + 1, len(plan.layers)) for s in plan.sources(i)}
            if (
                features[end] == features[layer.source]
                and all(isinstance(plan.layers[i], Conv | Dropout) for i in branch)
                and read_later.isdisjoint(branch)
            ):
                units[end] = branch
    return units
