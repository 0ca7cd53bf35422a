"""A model's figures on a split, and their table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keras_yolov3.architecture.spec import KEEP_SCORE
from keras_yolov3.errors import listed

_COLUMNS = {"ap": "AP", "ap50": "AP50", "ap75": "AP75"}
_COLUMNS |= {"precision": "Precision", "recall_at_score": "Recall", "f1": "F1"}


@dataclass(frozen=True)
class Metrics:
    """Fractions from 0 to 1. A figure is None where there is no object to measure it on."""

    ap: float
    """Average precision over IoU thresholds from 0.5 to 0.95."""
    ap50: float
    ap75: float
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None
    recall: float
    """COCO's: over the same IoU thresholds, at any score."""
    precision: float
    recall_at_score: float
    f1: float
    """These three are over all objects, at IoU 0.5, of the detections over `score`."""
    score: float
    per_class: dict[str, dict[str, float]]
    """The three APs, `precision`, `recall_at_score` and `f1` of each class that has objects."""
    images: int
    """How many were scored."""
    left_out: tuple[str, ...]
    """The split's images that were not, because they are missing or flawed."""
    min_score: float = KEEP_SCORE
    """No detection at or under this score was counted. A higher one lowers AP."""
    only_in_data: tuple[str, ...] = ()
    only_in_model: tuple[str, ...] = ()
    """The classes that are not scored, because the other side has none of that name."""

    @property
    def caveats(self) -> list[str]:
        """What the figures leave out, in sentences."""
        lines = []
        if self.min_score > KEEP_SCORE:
            lines.append(
                f"Only scores over {self.min_score:g} were counted, which lowers AP. "
                f"The usual threshold is {KEEP_SCORE}."
            )
        for side, names in ("model", self.only_in_data), ("data", self.only_in_model):
            if names:
                lines.append(f"Not scored, because the {side} lacks them: {listed(names)}.")
        if self.left_out:
            lines.append(
                f"{len(self.left_out)} of {self.images + len(self.left_out)} images could not be "
                f"read, and are not scored: {listed(self.left_out, 5)}."
            )
        return lines

    def __str__(self) -> str:
        rows = [*self.per_class.items(), ("all classes", vars(self))]
        cells = [[name, *(f"{figures[key]:.3f}" for key in _COLUMNS)] for name, figures in rows]
        threshold = f"Precision, recall and F1 are for scores over {self.score:g}."
        return "\n".join([threshold, table([["", *_COLUMNS.values()], *cells]), *self.caveats])


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, and the others to the right."""
    first, *others = np.char.str_len(rows).max(axis=0).tolist()
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )
