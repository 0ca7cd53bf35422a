"""The score threshold at which a model is best used."""

from collections.abc import Sequence

import numpy as np

from keras_yolov3.architecture.spec import SHOW_SCORE
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.evaluation.confusion import rates
from keras_yolov3.evaluation.matching import match_by_score
from keras_yolov3.inference.detections import Detections

THRESHOLDS = np.arange(1, 100) / 100

_SMOOTHING = 0.05
"""On a few photos F1 has spikes and flat tops. Smoothed, it peaks in the middle of its plateau."""


def counts_by_threshold(split: Split, detections: Sequence[Detections]) -> np.ndarray:
    """`[thresholds, C, 3]`: each class's hits, detections and objects."""
    passed = np.zeros((len(THRESHOLDS) + 1, len(split.class_names), 3), int)
    for sample, found in zip(split, detections, strict=True):
        objects, hits, missed, extra = match_by_score(sample, found)
        under = np.searchsorted(THRESHOLDS, found.scores)
        for column, chosen in enumerate([hits, np.concatenate([hits, extra])]):
            np.add.at(passed, (under[chosen], found.labels[chosen], column), 1)
        np.add.at(passed, (-1, sample.labels[np.concatenate([objects, missed])], 2), 1)
    return passed[::-1].cumsum(axis=0)[::-1][1:]


def best_threshold(counts: np.ndarray) -> float:
    """By the F1 of all objects plus that of the average class, so that rare ones are heard."""
    present = counts[:, counts[0, :, 2] > 0]
    f1 = rates(counts.sum(axis=1))[:, 2] + rates(present)[..., 2].mean(axis=1)
    weights = np.exp(-0.5 * np.square((THRESHOLDS[:, None] - THRESHOLDS) / _SMOOTHING))
    smooth = weights @ f1 / weights.sum(axis=1)
    if not smooth.any():
        return SHOW_SCORE
    best = THRESHOLDS[np.isclose(smooth, smooth.max())]
    return float(best[len(best) // 2])
