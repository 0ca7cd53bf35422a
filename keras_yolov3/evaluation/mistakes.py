"""What a detector gets wrong, at IoU 0.5: the figures behind the training report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.inference.detections import Detections

THRESHOLDS = np.arange(1, 100) / 100

_MATCH_IOU = 0.5


@dataclass(frozen=True)
class Mistakes:
    f1: np.ndarray
    """Over all classes, at each of `THRESHOLDS`. All that follows is at the best of them."""
    threshold: float
    confusion: np.ndarray
    """`[C + 1, C + 1]` counts by true and detected class. The last of each is "nothing"."""
    per_image: np.ndarray
    """How many objects are missed, misnamed or imagined in each image."""

    @property
    def precision(self) -> np.ndarray:
        return np.diag(self.confusion)[:-1] / self.confusion.sum(axis=0)[:-1].clip(min=1)

    @property
    def recall(self) -> np.ndarray:
        return np.diag(self.confusion)[:-1] / self.confusion.sum(axis=1)[:-1].clip(min=1)


def find_mistakes(split: Split, detections: Sequence[Detections]) -> Mistakes:
    pairs = list(zip(split, detections, strict=True))
    overlaps = [pairwise_iou(found.boxes, sample.boxes) for sample, found in pairs]
    nothing = len(split.class_names)

    # Greedy matching goes by score, so one pass serves every threshold.
    truth, named, scores = np.concatenate(
        [
            _paired(*pair, overlap, 0.0, nothing)
            for pair, overlap in zip(pairs, overlaps, strict=True)
        ]
    ).T
    kept = scores > THRESHOLDS[:, None]
    hits = (kept & (truth == named)).sum(axis=1)
    f1 = 2 * hits / (kept.sum(axis=1) + (truth != nothing).sum()).clip(min=1)
    tied = THRESHOLDS[f1 == f1.max()]
    threshold = float(tied[len(tied) // 2])

    confusion, per_image = np.zeros((nothing + 1, nothing + 1), int), []
    for pair, overlap in zip(pairs, overlaps, strict=True):
        truth, named, _ = _paired(*pair, overlap, threshold, nothing).T.astype(int)
        np.add.at(confusion, (truth, named), 1)
        per_image.append((truth != named).sum())
    return Mistakes(f1, threshold, confusion, np.array(per_image))


def _paired(
    sample: Sample, found: Detections, overlap: np.ndarray, threshold: float, nothing: int
) -> np.ndarray:
    """Rows of true class, detected class and score, for every object and every detection."""
    ignored, free = sample.crowd | sample.difficult, np.ones(len(sample.labels), bool)
    rows, left = [], np.flatnonzero(found.scores > threshold).tolist()
    for same_class in True, False:  # right names are paired first
        for i in list(left):
            usable = free & ((sample.labels == found.labels[i]) == same_class)
            candidates = np.where(usable, overlap[i], 0)
            if candidates.max(initial=0) >= _MATCH_IOU:
                j = candidates.argmax()
                free[j] = False
                left.remove(i)
                if not ignored[j]:
                    rows.append((sample.labels[j], found.labels[i], found.scores[i]))
    rows += [
        (nothing, found.labels[i], found.scores[i]) for i in left if not _in_crowd(sample, found, i)
    ]
    rows += [(label, nothing, 0) for label in sample.labels[free & ~ignored]]
    return np.array(rows, float).reshape(-1, 3)


def _in_crowd(sample: Sample, found: Detections, i: int) -> bool:
    crowds = sample.boxes[sample.crowd & (sample.labels == found.labels[i])]
    centre = found.boxes[i].reshape(2, 2).mean(axis=0)
    return bool(((crowds[:, :2] <= centre) & (centre <= crowds[:, 2:])).all(axis=1).any())
