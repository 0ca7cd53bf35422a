"""Whether two detectors see the same things."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.inference.engines.engine import RawDetections


class Tolerance(NamedTuple):
    """Two scores agree within `absolute + relative * score`."""

    absolute: float
    relative: float
    least_share: float
    """How many detections must have a partner. A near tie in suppression can cost a few."""
    pixels: float
    """How far apart the median pair of boxes may be."""
    logits: float
    """How far apart a channel of the raw heads may be, on average."""


TOLERANCES = {
    None: Tolerance(1e-3, 0.0, 0.9, 0.5, 0.002),
    "float16": Tolerance(2e-3, 0.05, 0.9, 1.0, 0.05),
    "dynamic": Tolerance(0.05, 0.4, 0.7, np.inf, 1.0),
    "int8": Tolerance(0.05, 0.4, 0.7, np.inf, 1.0),
}

_ENOUGH = 10
"""Fewer detections than this say too little by themselves."""
_TELLING_LOGITS = 4.0
"""Beyond this a sigmoid has nearly ended, and int8 may clip."""


@dataclass(frozen=True)
class Agreement:
    compared: int
    """Detections, from both sides, that are clear of the thresholds."""
    matched: int
    median_pixels: float
    """The largest difference of a side in the median pair, in input pixels."""
    logits: float | None = None
    """The `head_difference`, where it was measured."""

    @property
    def is_telling(self) -> bool:
        return self.compared >= _ENOUGH

    def holds(self, tolerance: Tolerance) -> bool:
        # Two misses are allowed outright: among a handful of detections, one tie is a large share.
        enough = self.matched >= tolerance.least_share * self.compared - 2
        heads_agree = self.logits is None or self.logits <= tolerance.logits
        return enough and self.median_pixels <= tolerance.pixels and heads_agree

    def __str__(self) -> str:
        detections = (
            f"{self.matched / self.compared:.1%} of {self.compared} detections agree with the "
            f"source model, typically to {self.median_pixels:.2f} pixels"
            if self.compared
            else "nothing is clearly detected in the test pictures"
        )
        if self.logits is None:
            return detections
        return f"{detections}; the raw heads differ from the source's by {self.logits:.2g}"


def head_difference(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> float:
    """The mean difference of logits, in the channel of any head where it is largest."""
    differences = [
        np.abs(np.subtract(*np.clip(pair, -_TELLING_LOGITS, _TELLING_LOGITS))).mean(axis=(0, 1, 2))
        for pair in zip(first, second, strict=True)
    ]
    return float(np.concatenate(differences).max())


def agreement(
    first: Sequence[RawDetections],
    second: Sequence[RawDetections],
    spec: Spec,
    tolerance: Tolerance,
) -> Agreement:
    """Look for each detection's partner on the other side: same class, place and score."""
    compared, distances = 0, []
    for pair in zip(first, second, strict=True):
        clipped = [(boxes.clip(0, spec.size[::-1] * 2), *rest) for boxes, *rest in pair]
        for (boxes, scores, labels), (other_boxes, other_scores, other_labels) in (
            clipped,
            clipped[::-1],
        ):
            slack = tolerance.absolute + tolerance.relative * scores
            floor = other_scores[-1] if len(other_scores) == spec.max_detections else spec.score
            clear = scores - slack > floor
            apart = np.abs(boxes[:, None] - other_boxes).max(axis=-1, initial=0)
            overlap = pairwise_iou(boxes, other_boxes)
            partners = (labels[:, None] == other_labels) & (
                (overlap > spec.iou * 0.8) | (apart < 1)
            )
            partners &= np.abs(scores[:, None] - other_scores) <= slack[:, None]
            nearest = np.where(partners, apart, np.inf).min(axis=1, initial=np.inf)[clear]
            compared += len(nearest)
            distances += nearest[np.isfinite(nearest)].tolist()
    return Agreement(compared, len(distances), float(np.median(distances)) if distances else 0.0)
