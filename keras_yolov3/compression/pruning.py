"""Chooses the channels to remove: those that matter least for the work that they cause.

Axes: L layers (and the image), F families. A family is the ids that run through the same layers.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from keras_yolov3.architecture.plan import Dropout, Plan, Yolo
from keras_yolov3.compression.channels import FIXED, channel_ids, residual_units

BLOCK = 8
"""Channels go in eights, and eight always stay: vector units take as long over fewer."""
_PRODUCTS_A_VALUE = 32
"""Writing a value and reading it back takes about as long as this many multiplications."""
_WEIGHTS_POWER = 2.5
"""Weights may fall as this power of the work. Past that, the first layers are as narrow as they
get, and a smaller input harms less than what the rest would have to lose."""


def channels_to_remove(plan: Plan, importance: np.ndarray, share: float) -> tuple[list[int], float]:
    """Ids whose removal leaves about that `share` of the work, and the share that it does leave."""
    families, units = _families(plan), residual_units(plan).values()
    members = [sorted(ids, key=lambda i: -importance[i]) for ids in families.values()]
    counts = np.array([len(ids) for ids in members])
    bypassed = np.array([any(set(key) <= set(unit) for unit in units) for key in families], bool)
    # `[L, F]`: how many channels of each layer one member of each family is.
    spread = np.array([np.bincount(key, minlength=len(plan.layers) + 1) for key in families]).T
    fixed = np.array([np.sum(ids == FIXED) for ids in channel_ids(plan)])
    pairs, singles, cells = _costs(plan)

    def load() -> _Load:
        outputs = fixed + spread @ [len(ids) for ids in members]
        inputs = np.roll(outputs, 1)
        each = (pairs * inputs + singles) * cells
        slopes = each @ spread + (pairs * outputs * cells) @ np.roll(spread, 1, axis=0)
        return _Load(each @ outputs, (pairs * inputs) @ outputs, slopes)

    removed: list[int] = []
    now = whole = load()
    while now.work > share * whole.work and now.weights > share**_WEIGHTS_POWER * whole.weights:
        blocks = {
            f: ids[(len(ids) - 1) // BLOCK * BLOCK :]
            for f, ids in enumerate(members)
            if len(ids) > (0 if bypassed[f] else BLOCK)
        }
        if not blocks:
            break
        # Channels stand in for each other, so each matters more as its family shrinks.
        scarcity = np.where(bypassed, 1, counts / [len(ids) or 1 for ids in members]) ** 2
        price = scarcity / np.maximum(now.slopes, 1e-9)
        family = min(blocks, key=lambda f: importance[blocks[f]].mean() * price[f])
        removed += blocks[family]
        del members[family][-len(blocks[family]) :]
        now = load()
    return removed, now.work / whole.work


class _Load(NamedTuple):
    work: float
    """In multiplications a pixel."""
    weights: float
    slopes: np.ndarray
    """`[F]`: the work that one more member of each family would add."""


def _families(plan: Plan) -> dict[tuple[int, ...], list[int]]:
    places, families = defaultdict(list), defaultdict(list)
    for index, ids in enumerate(channel_ids(plan)):
        for channel in ids[ids != FIXED].tolist():
            places[channel].append(index)
    for channel, layers in places.items():
        families[tuple(layers)].append(channel)
    return families


def _costs(plan: Plan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`[L]` multiplications a cell for each input and output, and each output; cells a pixel."""
    cells = np.array([feature.stride**-2.0 for feature in plan.features()])
    pairs, singles = np.zeros(len(cells)), np.full(len(cells), _PRODUCTS_A_VALUE)
    singles[[isinstance(layer, Dropout | Yolo) for layer in (*plan.layers, None)]] = 0
    for index, (size, _, inputs, _) in plan.kernel_shapes().items():
        if plan.convs[index].groups == 1:
            pairs[index] = size**2
        else:
            singles[index] += size**2 * inputs
    return pairs, singles, cells
