"""Training on crops, so that a step costs the same at any input size.

The network is convolutional: what it learns in a window holds for the whole photo at that scale.
"""

import math

import numpy as np

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.geometry.resize import Placement, ResizeMode, Size
from keras_yolov3.pipeline.examples import CROWD, Example

_FOCUS = 0.7
"""The share of crops that are put over an object. The rest fall anywhere, and teach background."""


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


def crop_spot(example: Example, rng: np.random.Generator) -> np.ndarray:
    """The x and y of a point for a crop to hold.

    Crops that were themselves spread evenly would hardly ever reach a photo's edge. Only there can
    a model learn whether the data labels what an edge cuts.
    """
    objects = example.boxes[example.labels != CROWD]
    if len(objects) and rng.random() < _FOCUS:
        return rng.choice(objects).reshape(2, 2).mean(axis=0)
    return example.pixels.shape[1::-1] * rng.random(2)
