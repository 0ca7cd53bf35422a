"""Chooses the channels to remove: those that matter least for the work that they cause.

Axes: L layers (and the image), F families. A family is the ids that run through the same layers.
"""

from collections import defaultdict

import numpy as np

from keras_yolov3.architecture.plan import Dropout, Plan, Yolo
from keras_yolov3.compression.channels import FIXED, channel_ids, residual_units

BLOCK = 8
"""Channels go in eights, and eight always stay: vector units take as long over fewer."""
_PRODUCTS_A_VALUE = 32
"""Writing a value and reading it back takes about as long as this many multiplications."""


def channels_to_remove(plan: Plan, importance: np.ndarray, share: float) -> tuple[list[int], float]:
    """Ids whose removal leaves that `share` of the work, and the share that it does leave.

    A layer keeps at least that share of its channels, unless a shortcut bypasses it.
    """
    families = _families(plan)
    members = [sorted(ids, key=lambda i: -importance[i]) for ids in families.values()]
    # `[L, F]`: how many channels of each layer one member of each family is.
    spread = np.array([np.bincount(key, minlength=len(plan.layers) + 1) for key in families]).T
    inputs, units = np.roll(spread, 1, axis=0), residual_units(plan).values()
    counts = np.array([len(ids) for ids in members])
    bypassed = np.array([any(set(key) <= set(unit) for unit in units) for key in families], bool)
    least = np.where(bypassed, 0, np.maximum(BLOCK, counts * share))
    pairs, singles = _work_of_channels(plan)
    fixed = np.array([np.sum(ids == FIXED) for ids in channel_ids(plan)])

    def work() -> tuple[float, np.ndarray]:
        """The whole, and `[F]`, what one more member of each family would add to it."""
        made = fixed + spread @ [len(ids) for ids in members]
        each = pairs * np.roll(made, 1) + singles
        return each @ made, each @ spread + (pairs * made) @ inputs

    removed: list[int] = []
    whole, _ = work()
    while (now := work())[0] > share * whole:
        blocks = {
            f: ids[(len(ids) - 1) // BLOCK * BLOCK :]
            for f, ids in enumerate(members)
            if len(ids) > least[f]
        }
        if not blocks:
            break
        # Channels stand in for each other, so each matters more as its family shrinks.
        scarcity = np.where(bypassed, 1, counts / [len(ids) or 1 for ids in members]) ** 2
        family = min(blocks, key=lambda f: importance[blocks[f]].mean() * scarcity[f] / now[1][f])
        removed += blocks[family]
        del members[family][-len(blocks[family]) :]
    return removed, now[0] / whole


def _families(plan: Plan) -> dict[tuple[int, ...], list[int]]:
    places, families = defaultdict(list), defaultdict(list)
    for index, ids in enumerate(channel_ids(plan)):
        for channel in ids[ids != FIXED].tolist():
            places[channel].append(index)
    for channel, layers in places.items():
        families[tuple(layers)].append(channel)
    return families


def _work_of_channels(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """`[L]` multiplications a pixel, for each pair of input and output, and for each output."""
    cells = np.array([feature.stride**-2.0 for feature in plan.features()])
    pairs, singles = np.zeros(len(cells)), np.full(len(cells), _PRODUCTS_A_VALUE)
    singles[[isinstance(layer, Dropout | Yolo) for layer in (*plan.layers, None)]] = 0
    for index, (size, _, inputs, _) in plan.kernel_shapes().items():
        if plan.convs[index].groups == 1:
            pairs[index] = size**2
        else:
            singles[index] += size**2 * inputs
    return pairs * cells, singles * cells
