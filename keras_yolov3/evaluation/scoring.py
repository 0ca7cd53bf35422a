"""A model's detections in a split, and all that follows from them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.architecture.spec import KEEP_SCORE, MAX_DETECTIONS, SHOW_SCORE
from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.coco import CocoEvaluation, mean
from keras_yolov3.evaluation.confusion import Confusion, rates
from keras_yolov3.evaluation.metrics import Metrics
from keras_yolov3.evaluation.threshold import best_threshold, counts_by_threshold
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.progress import progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scoring:
    """One `Detections` for each sample. Both must number the classes alike."""

    split: Split
    detections: Sequence[Detections]
    max_detections: int = MAX_DETECTIONS
    threshold: float = SHOW_SCORE
    min_score: float = KEEP_SCORE
    unshared: dict = field(default_factory=dict)
    """The names that only the model has, or only the data."""

    @classmethod
    def of(cls, detector: Detector, split: Split) -> "Scoring":
        """On the classes that the two share. The detector should keep low scores."""
        split, unshared = shared_classes(split, detector.class_names)
        spec, (split, detections) = detector.spec, detect_split(detector, split)
        if unshared["only_in_model"]:
            is_shared = ~np.isin(split.class_names, unshared["only_in_model"])
            detections = [found[is_shared[found.labels]] for found in detections]
        return cls(split, detections, spec.max_detections, spec.threshold, spec.score, unshared)

    def __iter__(self) -> Iterator[tuple[Sample, Detections]]:
        return zip(self.split, self.detections, strict=True)

    @cached_property
    def coco(self) -> CocoEvaluation:
        return CocoEvaluation(self.split, self.detections, self.max_detections)

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion(self.split, self.detections, self.threshold)

    @cached_property
    def counts_by_threshold(self) -> np.ndarray:
        return counts_by_threshold(self.split, self.detections)

    @property
    def best_threshold(self) -> float:
        return best_threshold(self.counts_by_threshold)

    def at_best_threshold(self) -> "Scoring":
        return replace(self, threshold=self.best_threshold)

    @cached_property
    def metrics(self) -> Metrics:
        overall, small, medium, large = np.moveaxis(self.coco.precision, -1, 0)
        if mean(overall) is None:
            raise InputError(f"The {self.split.name} split has no objects to measure accuracy on.")

        def figures(curves: np.ndarray, counts: np.ndarray) -> dict:
            aps = {"ap": mean(curves), "ap50": mean(curves[0]), "ap75": mean(curves[5])}
            keys = "precision", "recall_at_score", "f1"
            return aps | dict(zip(keys, rates(counts).tolist(), strict=True))

        counts, names = self.confusion.counts, self.split.class_names
        classes = {name: figures(overall[:, :, at], counts[at]) for at, name in enumerate(names)}
        return Metrics(
            **figures(overall, counts.sum(axis=0)),
            ap_small=mean(small),
            ap_medium=mean(medium),
            ap_large=mean(large),
            recall=mean(self.coco.recall[..., 0]) or 0.0,
            score=max(self.threshold, self.min_score),
            per_class={name: own for name, own in classes.items() if own["ap"] is not None},
            images=len(self.split),
            left_out=self.split.left_out,
            min_score=self.min_score,
            **self.unshared,
        )


def shared_classes(split: Split, class_names: Sequence[str]) -> tuple[Split, dict[str, tuple]]:
    """The split with a model's classes alone, and the names that only one of the two has."""
    found = find_classes(split.class_names, class_names)
    shared = split.renumbered(found, class_names)
    if split.box_count and not shared.box_count:
        split.relabelled(class_names)  # which refuses, naming both sides' classes
    counted = zip(split.class_names, found, split.class_counts, strict=True)
    return shared, {
        "only_in_data": tuple(name for name, label, n in counted if n and label is None),
        "only_in_model": tuple(name for at, name in enumerate(class_names) if at not in found),
    }


def detect_split(detector: Detector, split: Split) -> tuple[Split, list[Detections]]:
    """The split without the images that do not decode, as `train` sees it, and what is in them."""
    results = detector.try_each(sample.photo for sample in split)
    samples, detections, left_out = [], [], list(split.left_out)
    for sample, found in zip(
        split, progress(results, f"Detecting in {split.name}", total=len(split)), strict=True
    ):
        if isinstance(found, InputError):
            log.warning("Left out: %s", found)
            left_out.append(str(sample.image))
        else:
            samples.append(sample)
            detections.append(found)
    if not samples:
        raise InputError(f"None of the {len(split)} {split.name} images can be decoded.")
    return replace(split, samples=samples, left_out=tuple(left_out)), detections
