"""Which detection stands for which labelled object, in one photo."""

from typing import NamedTuple

import numpy as np

from keras_yolov3.datasets.dataset import Sample
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.inference.detections import Detections

MATCH_IOU = 0.5


class Matches(NamedTuple):
    """Indices. Crowds and difficult objects, and the detections on them, are in none of these."""

    objects: np.ndarray
    detections: np.ndarray
    """The partner of each of `objects`. Their classes may differ."""
    missed: np.ndarray
    """Objects with no partner."""
    extra: np.ndarray
    """Detections with no partner."""


def match(sample: Sample, found: Detections) -> Matches:
    """Pairs of one class go first, and then the closest, as in supervision's confusion matrix."""
    overlap = pairwise_iou(sample.boxes, found.boxes)
    objects, detections = np.nonzero(overlap >= MATCH_IOU)
    misnamed = sample.labels[objects] != found.labels[detections]
    order = np.lexsort((-overlap[objects, detections], misnamed))
    return _greedy(sample, found, objects[order], detections[order])


def match_by_score(sample: Sample, found: Detections) -> Matches:
    """Within each class, and the surest detection first, so one pass serves every threshold."""
    overlap = pairwise_iou(sample.boxes, found.boxes) * (sample.labels[:, None] == found.labels)
    objects, detections = np.nonzero(overlap >= MATCH_IOU)
    order = np.lexsort((-overlap[objects, detections], -found.scores[detections]))
    return _greedy(sample, found, objects[order], detections[order])


def in_crowd(sample: Sample, found: Detections) -> np.ndarray:
    """`[n]` whether each detection is centred in a crowd of its class."""
    crowds, centres = sample.boxes[sample.crowd, None], found.centres
    inside = ((crowds[..., :2] <= centres) & (centres <= crowds[..., 2:])).all(axis=-1)
    return (inside & (sample.labels[sample.crowd, None] == found.labels)).any(axis=0)


def pair_in_order(objects: np.ndarray, detections: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` objects, its first candidate detection that is not taken, or −1."""
    partners, taken = np.full(count, -1), set()
    for i, j in zip(objects.tolist(), detections.tolist(), strict=True):
        if partners[i] < 0 and j not in taken:
            partners[i] = j
            taken.add(j)
    return partners


def _greedy(
    sample: Sample, found: Detections, objects: np.ndarray, detections: np.ndarray
) -> Matches:
    partner, is_extra = (
        pair_in_order(objects, detections, len(sample.labels)),
        ~in_crowd(sample, found),
    )
    is_extra[partner[partner >= 0]] = False
    counts = ~(sample.crowd | sample.difficult)
    paired, missed = (np.flatnonzero(counts & side) for side in (partner >= 0, partner < 0))
    return Matches(paired, partner[paired], missed, np.flatnonzero(is_extra))
