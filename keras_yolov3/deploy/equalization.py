"""Rescales channels between neighbouring convolutions, without changing what the network computes.

int8 gives a whole tensor one scale, so a channel with a small range gets few levels. ReLU and leaky
ReLU commute with a positive factor, so it can be scaled up and the next kernel scaled down.
"""

from collections.abc import Mapping

import numpy as np

from keras_yolov3.acceleration.folding import Folded
from keras_yolov3.architecture.plan import Conv, MaxPool, Plan, Route, ScaleChannels, Shortcut

_MAX_FACTOR = 32
"""A channel that was quiet in calibration may not be on other photos."""


def equalized(plan: Plan, weights: Folded, peaks: Mapping[int, np.ndarray]) -> Folded:
    """`peaks` has the largest magnitude of each channel of each convolution's output."""
    weights = dict(weights)
    for first, second in _chains(plan):
        (kernel, bias), (next_kernel, next_bias) = weights[first], weights[second]
        peak = peaks[first] + 1e-12
        if plan.convs[second].groups > 1:
            # A depthwise kernel has a scale for each channel, so it takes any factor for free.
            wanted = peak
        else:
            # Any other shares the range with the activations, half and half (Xiao et al., 2023).
            wanted = np.sqrt(peak / (np.abs(next_kernel).max(axis=(0, 1, 3)) + 1e-12))
        wanted = wanted * (peak / wanted).max()  # now no channel outgrows 1 / factor
        factor = (peak.max() / wanted).clip(1 / _MAX_FACTOR, _MAX_FACTOR).astype(np.float32)
        weights[first] = kernel * factor, bias * factor
        inputs = factor if plan.convs[second].groups > 1 else factor[:, None]
        weights[second] = next_kernel / inputs, next_bias
    return weights


def _chains(plan: Plan) -> list[tuple[int, int]]:
    """Pairs of convolutions where the second alone reads the first, through max-pools at most."""
    shared = {layer.source for layer in plan.layers if isinstance(layer, Shortcut | ScaleChannels)}
    shared |= {i for layer in plan.layers if isinstance(layer, Route) for i in layer.sources}
    chains = []
    for first, conv in plan.convs.items():
        second = first + 1
        while second < len(plan.layers) - 1 and isinstance(plan.layers[second], MaxPool):
            second += 1
        reader = plan.layers[min(second, len(plan.layers) - 1)]
        if (
            second in plan.convs
            and isinstance(reader, Conv)
            and (reader.groups == 1 or reader.is_depthwise(conv.filters))
            and conv.activation in ("leaky", "relu", "linear")
            and shared.isdisjoint(range(first, second))
        ):
            chains.append((first, second))
    return chains
