"""What a model calls each labelled object when the photo is tilted.

A model learns a wrong name by heart from the very pixels that it was shown. Tilted, they are new to
it, and it answers by the rule that the other labels taught it. Its own slips differ from view to
view, and average out.

Axes: V views, n labels of a photo, C classes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.files.images import read_resized
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.geometry.resize import FILL
from keras_yolov3.inference.detector import Detector

_VIEWS = (0, 1), (25, 0.9), (-25, 0.9), (0, 0.6), (180, 0.7), (160, 0.9), (200, 0.9), (215, 0.8)
"""Degrees and zoom."""
_FAINT = 0.05
"""Scores of about this much say little for any name."""
_SAME_OBJECT = 0.4
"""The bounds of a tilted box are loose, so this IoU is enough."""


class Doubt(NamedTuple):
    rivals: np.ndarray
    """`[n]`: for each of a photo's labels, the other class that scores highest there."""
    shares: np.ndarray
    """`[n]`: that class's part of the two scores, from 0 to 1."""


def doubts(scores: Sequence[np.ndarray], split: Split) -> Iterator[Doubt]:
    """For each of a split's photos, from its `tilted_scores`.

    For a class, a view counts by how often it gets that class right. So upside down, where a 6 is
    a 9, it casts no doubt on either.
    """
    classes = np.arange(len(split.class_names))
    weights = np.full((len(_VIEWS), len(classes)), 0.1)
    for views, sample in zip(scores, split, strict=True):
        own = sample.labels[:, None] == classes
        weights += ((views * own).max(-1) > (views * ~own).max(-1)) @ own.astype(float)
    weights /= weights.sum(axis=0)
    for views, sample in zip(scores, split, strict=True):
        own = sample.labels[:, None] == classes
        mean = np.einsum("vn,vnc->nc", weights[:, sample.labels], views)
        best = (mean * ~own).max(-1)
        yield Doubt((mean * ~own).argmax(-1), best / (best + mean[own] + _FAINT))


def tilted_scores(detector: Detector, sample: Sample) -> np.ndarray:
    """`[V, n, C]`: in each view, each class's score at each of the labels."""
    scores = np.zeros((len(_VIEWS), len(sample.labels), len(detector.class_names)), np.float16)
    if not len(sample.labels):
        return scores
    pixels, placement = read_resized(sample.photo, detector.spec.size, "letterbox")
    size = placement.inner[::-1]
    low, high = np.split(sample.boxes * size[0] / sample.size[1], 2, axis=1)
    for own, (degrees, zoom) in zip(scores, _VIEWS, strict=True):
        turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, zoom)
        found = detector(cv2.warpAffine(pixels, turn, size, borderValue=(FILL,) * 3))
        centres = (low + high) / 2 @ turn[:, :2].T + turn[:, 2]
        halves = (high - low) / 2 @ np.abs(turn[:, :2]).T
        overlap = pairwise_iou(np.hstack([centres - halves, centres + halves]), found.boxes)
        objects, detections = np.nonzero(overlap >= _SAME_OBJECT)
        np.maximum.at(own, (objects, found.labels[detections]), found.scores[detections])

    # A class that is labelled there too is no rival.
    rows, others = np.nonzero(pairwise_iou(sample.boxes, sample.boxes) >= _SAME_OBJECT)
    differ = sample.labels[rows] != sample.labels[others]
    scores[:, rows[differ], sample.labels[others[differ]]] = 0
    return scores
