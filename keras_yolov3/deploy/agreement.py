"""Whether two detectors see the same things."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_yolov3.geometry.boxes import iou
from keras_yolov3.inference.engine import Rows
from keras_yolov3.spec import Spec


class Tolerance(NamedTuple):
    """Two scores agree within `absolute + relative * score`."""

    absolute: float
    relative: float
    least_share: float
    """How many detections must have a partner. A near tie in suppression can cost a few."""
    pixels: float
    """How far apart the median pair of boxes may be."""


TOLERANCES = {
    None: Tolerance(1e-3, 0.0, 0.9, 0.5),
    "float16": Tolerance(2e-3, 0.05, 0.9, 1.0),
    "dynamic": Tolerance(0.05, 0.4, 0.7, np.inf),
    "int8": Tolerance(0.05, 0.4, 0.7, np.inf),
}


@dataclass(frozen=True)
class Agreement:
    compared: int
    """Detections, from both sides, that are clear of the thresholds."""
    matched: int
    median_pixels: float
    """The largest difference of a side in the median pair, in input pixels."""

    def holds(self, tolerance: Tolerance) -> bool:
        # Two misses are allowed outright: among a handful of detections, one tie is a large share.
        enough = self.matched >= tolerance.least_share * self.compared - 2
        return enough and self.median_pixels <= tolerance.pixels

    def __str__(self) -> str:
        if not self.compared:
            return "neither it nor the source model detects anything clearly in the test pictures"
        return (
            f"{self.matched / self.compared:.1%} of {self.compared} detections agree with the "
            f"source model, typically to {self.median_pixels:.2f} pixels"
        )


def agreement(
    first: Sequence[Rows], second: Sequence[Rows], spec: Spec, tolerance: Tolerance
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
            overlap = np.asarray(iou(boxes[:, None], other_boxes[None]))
            partners = (labels[:, None] == other_labels) & (
                (overlap > spec.iou * 0.8) | (apart < 1)
            )
            partners &= np.abs(scores[:, None] - other_scores) <= slack[:, None]
            nearest = np.where(partners, apart, np.inf).min(axis=1, initial=np.inf)[clear]
            compared += len(nearest)
            distances += nearest[np.isfinite(nearest)].tolist()
    return Agreement(compared, len(distances), float(np.median(distances)) if distances else 0.0)
