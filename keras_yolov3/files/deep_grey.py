"""Greyscale of more than eight bits, brought to eight with its contrast kept.

A thermal or 12-bit camera uses a sliver of its 65,536 levels, and a float has no range at all.
"""

import numpy as np

WIDE_SPAN = 2**15
"""A 16-bit picture that spans this many levels is an ordinary one, and keeps its brightness."""


def to_eight_bits(levels: np.ndarray) -> np.ndarray:
    """`[height, width]` uint8, from black at the darkest 2×2 patch to white at the brightest.

    Single pixels do not set the range, because sensors have dead and hot ones.
    """
    x = levels.astype(np.float32)
    if not (finite := np.isfinite(x)).all():
        x[~finite] = x[finite].min() if finite.any() else 0
    corners = x[1:, 1:], x[1:, :-1], x[:-1, 1:], x[:-1, :-1]
    low = np.maximum.reduce(corners).min(initial=np.inf)
    high = np.minimum.reduce(corners).max(initial=-np.inf)
    if high <= low:
        low, high = x.min(), x.max()
    if levels.dtype.str[1:] == "u2" and high - low >= WIDE_SPAN:
        return (levels >> 8).astype(np.uint8)
    return ((x - low) / ((high - low) or 1) * 255).clip(0, 255).round().astype(np.uint8)
