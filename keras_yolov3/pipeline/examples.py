"""A sample at training scale."""

from typing import NamedTuple

import numpy as np

from keras_yolov3.datasets.dataset import Sample
from keras_yolov3.files.images import Photo, as_input, read_resized
from keras_yolov3.geometry.resize import Placement, ResizeMode, Size

PADDING = -1
"""The label of a row that holds no box, as in Keras."""
CROWD = -2
"""The label of a region in which nothing counts as background."""


class Example(NamedTuple):
    pixels: np.ndarray
    """`[height, width, 3]` uint8."""
    boxes: np.ndarray
    """`[n, 4]` float32, in those pixels."""
    labels: np.ndarray
    """`[n]` int32."""


def load_example(sample: Sample, size: Size, mode: ResizeMode) -> Example:
    """The sample resized to fit in `size`, without margins."""
    labels = np.where(sample.crowd, CROWD, sample.labels)
    return resized(sample.photo, sample.boxes, labels, size, mode)


def resized(
    photo: Photo, boxes: np.ndarray, labels: np.ndarray, size: Size, mode: ResizeMode
) -> Example:
    """A photo and its objects, resized to fit in `size`, without margins."""
    pixels, placement = read_resized(photo, size, mode)
    boxes = Placement(placement.photo, placement.inner, placement.inner).to_input(boxes)
    return Example(pixels, boxes.astype(np.float32), labels.astype(np.int32))


def centred(example: Example, size: Size) -> Example:
    """A resized example with its margins, as detection sees it."""
    inner = example.pixels.shape[0], example.pixels.shape[1]
    placement = Placement(inner, inner, size)
    boxes = placement.to_input(example.boxes)
    return Example(as_input(example.pixels, placement), boxes, example.labels)
