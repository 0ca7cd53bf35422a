"""What a model calls each labelled object when the photo is tilted.

A model learns a wrong name by heart from the very pixels that it was shown. Tilted, they are new to
it, and it answers by the rule that the other labels taught it.
"""

import cv2
import numpy as np

from keras_yolov3.datasets.dataset import Sample
from keras_yolov3.files.images import read_resized
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.geometry.resize import FILL
from keras_yolov3.inference.detector import Detector

_VIEWS = (25, 0.9), (-25, 0.9), (35, 0.75), (-35, 0.75)
"""Degrees and zoom."""
_SAME_OBJECT = 0.4
"""The bounds of a tilted box are loose, so this IoU is enough."""


def tilted_scores(detector: Detector, sample: Sample) -> np.ndarray:
    """`[n, C]`: each class's score at each of the labels, averaged over the views."""
    scores = np.zeros((len(_VIEWS), len(sample.labels), len(detector.class_names)))
    if not len(sample.labels):
        return scores[0]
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
    return scores.mean(axis=0)
