"""What a split says about the model that should learn it."""

import numpy as np

from keras_yolov3.architecture.spec import MAX_DETECTIONS, REPEAT_IOU
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.geometry.anchors import equal_say
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.geometry.resize import STRIDE, Placement, ResizeMode, Size, fit_size, parse_size

SMALL_OBJECT = 36
"""Three quarters of the objects should be this many pixels across. Classes weigh alike."""
_CHANCE_OVERLAPS = 0.02
"""Up to this share of a class may lie on another by chance, or by a labeller's slip."""


def input_size(split: Split, size: int | str | Size, stride: int = STRIDE) -> Size:
    """One number is the long side, and the short side is fitted to the photos."""
    height, width = parse_size(size, stride)
    if not str(size).strip().isdecimal():
        return height, width
    return fit_size(np.array([sample.size for sample in split]), height, stride)


def long_side_for(split: Split, usual: int, most: int) -> int:
    """The usual long side of an input, less for small photos, and more for small objects.

    A photo is enlarged only for its objects' sake, and at most to twice its size.
    """
    shapes, labels = box_shapes(split, (usual, usual), "letterbox")
    sides = np.sqrt(shapes.prod(axis=1))
    small = np.quantile(sides, 0.25, weights=equal_say(labels), method="inverted_cdf")
    own = np.median([max(sample.size) for sample in split])
    return int(max(min(usual, own), min(usual * SMALL_OBJECT / small, 2 * own, most)))


def box_shapes(split: Split, size: Size, mode: ResizeMode) -> tuple[np.ndarray, np.ndarray]:
    """`[n, 2]` widths and heights of the split's objects at training scale, and `[n]` labels."""
    shapes, labels = [np.zeros((0, 2), np.float32)], [np.zeros(0, np.int64)]
    for sample in split:
        boxes = Placement.of(sample.size, size, mode).to_input(sample.boxes[~sample.crowd])
        shapes.append(boxes[:, 2:] - boxes[:, :2])
        labels.append(sample.labels[~sample.crowd])
    return np.concatenate(shapes), np.concatenate(labels)


def is_multi_label(split: Split) -> bool:
    """Whether some class has its boxes in common with another, as woman has with person.

    The two need not be drawn alike: it is enough that suppression would take them for one object.
    """
    total, shared = np.zeros((2, len(split.class_names)))
    for sample in split:
        boxes, labels = sample.boxes[~sample.crowd], sample.labels[~sample.crowd]
        for label in np.unique(labels):
            overlap = pairwise_iou(boxes[labels == label], boxes[labels != label])
            total[label] += len(overlap)
            shared[label] += (overlap > REPEAT_IOU).any(axis=1).sum()
    return bool((shared > _CHANCE_OVERLAPS * total).any())


def detections_needed(split: Split) -> int:
    """Room for the most crowded image and half as much again, in hundreds."""
    most = max(len(sample.labels) for sample in split)
    return MAX_DETECTIONS if most <= MAX_DETECTIONS else 100 * int(np.ceil(most * 1.5 / 100))
