"""Labels that a trained model disagrees with."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from keras_yolov3.architecture.spec import KEEP_SCORE
from keras_yolov3.datasets.checks import with_images
from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.datasets.load import Data, as_dataset
from keras_yolov3.evaluation.matching import MATCH_IOU, in_crowd, match, pair_in_order
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inspection.tilting import Doubt, doubts, tilted_scores
from keras_yolov3.progress import progress

if TYPE_CHECKING:
    from keras_yolov3.evaluation.evaluate import Model

Kind = Literal["missing", "class", "box"]

_LEAST_SUSPICION = 0.1
_LEAST_RIVAL = 1 / 3
"""A name is doubted once another scores half as much: the model has partly learnt the wrong one."""
_WRONG_SHARE, _FEW_LABELS = 0.05, 50
"""Where a model doubts more of a split's labels than this, the fault is likelier its own."""
_SAME_OBJECT = 0.15
"""A label and a detection that overlap by less are not about one object."""
_OTHER_CLASS = 0.7
"""How much less a detection of another class counts, when a label's partner is sought."""
_USUAL_IOU, _USUAL_WEIGHT = 0.8, 10
"""What a class's boxes are taken to agree by, as if that many had shown it."""
_LOOSE = 1.5, 3.0
"""A box is suspect from this many times its class's usual misfit, and wholly so at the second."""


@dataclass(frozen=True)
class Suspect:
    image: str
    box: list[float]
    """The label's, or where one is `missing`: x1, y1, x2, y2."""
    kind: Kind
    suspicion: float
    """From 0 to 1. It ranks, and is no probability."""
    split: str
    labelled: str | None
    detected: str
    """The two class names."""
    detected_box: list[float]
    sample: Sample = field(repr=False, compare=False)

    def __str__(self) -> str:
        return {
            "missing": f"{self.detected} has no label",
            "class": f"{self.labelled} looks like {self.detected}",
            "box": f"the box of {self.labelled} is off",
        }[self.kind]


def find_suspects(model: "Model", data: Data, **detector_options: Any) -> list[Suspect]:
    """The labels of every split that are likeliest wrong, the likeliest first.

    A model that was trained on the data serves. Each photo is looked at nine times.

    Args:
        model: Anything that `Detector` opens, with its `detector_options`.

    Returns:
        Each one's `image`, `box` and `kind`: a `missing` box, a wrong `class` or a loose `box`.

    Raises:
        InputError: If the model knows none of the data's classes.

    Example:
        >>> worst = yolo.find_suspects("run/model.tflite", "photos")[:20]
    """
    detector = Detector(model, KEEP_SCORE, **detector_options)
    splits = with_images(as_dataset(data)).splits.values()
    scorings = [Scoring.of(detector, split) for split in splits if len(split)]
    usual = _usual_overlaps(scorings, len(detector.class_names))
    suspects = [suspect for one in scorings for suspect in _suspects_in(one, detector, usual)]
    return sorted(suspects, key=lambda suspect: -suspect.suspicion)


def _suspects_in(scoring: Scoring, detector: Detector, usual: np.ndarray) -> list[Suspect]:
    split, findings = scoring.split, []
    scores = [tilted_scores(detector, one) for one in progress(split, f"Checking {split.name}")]
    for (sample, found), doubt in zip(scoring, doubts(scores, split), strict=True):
        own = _strongest(*_off_or_missing(sample, found, usual), *_misnamed(sample, doubt))
        findings += [(sample, one) for one in own if one.suspicion >= _LEAST_SUSPICION]
    expected = _WRONG_SHARE * max(split.box_count, _FEW_LABELS)
    trust = expected / max(expected, sum(one.suspicion for _, one in findings))
    return [
        _suspect(split, sample, one._replace(suspicion=trust * one.suspicion))
        for sample, one in findings
    ]


def _usual_overlaps(scorings: list[Scoring], classes: int) -> np.ndarray:
    """`[C]` the median IoU of label and detection. Small objects never agree as well as large."""
    overlaps: list[list[float]] = [[_USUAL_IOU] * _USUAL_WEIGHT for _ in range(classes)]
    for scoring in scorings:
        for sample, everything in scoring:
            found = everything[everything.scores > scoring.threshold]
            objects, partners, *_ = match(sample, found)
            ious = pairwise_iou(sample.boxes, found.boxes)[objects, partners]
            for label, iou in zip(sample.labels[objects].tolist(), ious.tolist(), strict=True):
                overlaps[label].append(iou)
    return np.array([np.median(own) for own in overlaps])


class _Finding(NamedTuple):
    suspicion: float
    kind: Kind
    row: int | None
    """That of the label, if there is one."""
    detected: int
    detected_box: np.ndarray


def _off_or_missing(sample: Sample, found: Detections, usual: np.ndarray) -> Iterator[_Finding]:
    overlap = pairwise_iou(sample.boxes, found.boxes) * ~sample.crowd[:, None]
    same = sample.labels[:, None] == found.labels
    rows, columns = np.nonzero(overlap >= np.where(same, _SAME_OBJECT, MATCH_IOU))
    evidence = overlap * found.scores * np.where(same, 1, _OTHER_CLASS)
    order = np.argsort(-evidence[rows, columns], kind="stable")
    partners = pair_in_order(rows[order], columns[order], len(sample.labels))

    for i in np.flatnonzero(partners >= 0).tolist():
        if same[i, j := partners[i]]:
            misfit = (1 - overlap[i, j]) / max(1 - usual[sample.labels[i]], 0.1)
            doubt = float(np.interp(misfit, _LOOSE, (0, 1)))
            yield _Finding(found.scores[j] * doubt, "box", i, found.labels[j], found.boxes[j])

    unexplained = ~in_crowd(sample, found)
    unexplained[partners[partners >= 0]] = False
    # A part of a labelled object, or a second name for one, is likelier the model's slip.
    suspicions = found.scores * (1 - overlap.max(axis=0, initial=0) ** 2 / MATCH_IOU)
    for j in np.flatnonzero(unexplained & (suspicions >= _LEAST_SUSPICION)).tolist():
        yield _Finding(suspicions[j], "missing", None, found.labels[j], found.boxes[j])


def _misnamed(sample: Sample, doubt: Doubt) -> Iterator[_Finding]:
    for i in np.flatnonzero(~sample.crowd & (doubt.shares > _LEAST_RIVAL)).tolist():
        yield _Finding(doubt.shares[i], "class", i, doubt.rivals[i], sample.boxes[i])


def _strongest(*findings: _Finding) -> Iterator[_Finding]:
    """One for each label, and all those of objects that have none."""
    rising = sorted(findings, key=lambda finding: finding.suspicion)
    yield from {one.row: one for one in rising if one.row is not None}.values()
    yield from (one for one in rising if one.row is None)


def _suspect(split: Split, sample: Sample, finding: _Finding) -> Suspect:
    (suspicion, kind, row, detected, detected_box), names = finding, split.class_names
    box = detected_box if row is None else sample.boxes[row]
    return Suspect(
        image=sample.location,
        box=box.astype(float).round(2).tolist(),
        kind=kind,
        suspicion=round(float(suspicion), 4),
        split=split.name,
        labelled=None if row is None else names[sample.labels[row]],
        detected=names[detected],
        detected_box=detected_box.astype(float).round(2).tolist(),
        sample=sample,
    )
