"""Training on crops, so that a step costs the same at any input size.

The network is convolutional: what it learns in a window holds for the whole photo at that scale.
"""

import math

import numpy as np

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.geometry.resize import Placement, ResizeMode, Size

FOCUS = 0.7
"""The share of crops that are put over an object. The rest fall anywhere, and teach background."""
_MARK, _MARK_PIXELS = (255, 0, 255), 4


def crop_window(size: Size, crop: int) -> Size:
    """The size of a training image. A `crop` of 0 is none."""
    return min(size[0], crop or size[0]), min(size[1], crop or size[1])


def views_an_epoch(split: Split, size: Size, mode: ResizeMode, crop: int) -> int:
    """One of each photo, and as many more crops as make up the photos' area."""
    window = crop_window(size, crop)
    if window == size:
        return len(split)
    area = sum(math.prod(Placement.of(sample.size, size, mode).inner) for sample in split)
    return max(len(split), area // math.prod(window))


def crop_chances(split: Split) -> np.ndarray:
    """`[photos]`: where those further crops go. Crowded photos and rare classes get more."""
    rarity = np.maximum(split.class_counts, 1) ** -0.5
    labels = (sample.labels[~sample.crowd] for sample in split)
    weights = np.array([rarity[own].sum() / max(len(own), 1) ** 0.5 for own in labels]) + 1e-9
    return weights / weights.sum()


def mark_cuts(crop: np.ndarray, centre: np.ndarray, reach: np.ndarray) -> None:
    """Draw a line along each side of the crop that cuts through its photo.

    Whatever such a side cuts keeps its box. But some datasets leave out what a photo's own edge
    cuts, and the model can learn that only if it can tell the two apart.

    Args:
        centre, reach: The photo's middle and half its size, as x and y in the crop's pixels.
    """
    left, top = centre - reach < -_MARK_PIXELS
    right, bottom = centre + reach > np.add(crop.shape[1::-1], _MARK_PIXELS)
    for is_cut, view in (
        (top, crop),
        (left, crop.swapaxes(0, 1)),
        (bottom, crop[::-1]),
        (right, crop.swapaxes(0, 1)[::-1]),
    ):
        if is_cut:
            view[:_MARK_PIXELS] = _MARK
