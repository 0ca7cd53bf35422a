"""`evaluate`: a model's accuracy on a split."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from keras_yolov3.data.checks import with_images
from keras_yolov3.data.dataset import Dataset, Split
from keras_yolov3.data.loading import as_dataset
from keras_yolov3.errors import InputError, refuse
from keras_yolov3.evaluation.coco import Metrics, coco_metrics
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.progress import progress
from keras_yolov3.reading import Location
from keras_yolov3.spec import KEEP_SCORE

if TYPE_CHECKING:
    from keras_yolov3.model import YOLOv3


log = logging.getLogger(__name__)


def evaluate(
    model: "Location | YOLOv3 | Detector",
    data: Dataset | Split | Location,
    split: str | None = None,
    *,
    images: Location | None = None,
    data_format: str | None = None,
    **detector_options: Any,
) -> Metrics:
    """COCO metrics of anything that `Detector` opens. Classes are matched by name.

    Args:
        split: Which of a dataset's splits. The default is `val`.
        detector_options: Those of `Detector`. Whatever threshold a `Detector` reports at, its
            network is scored down to 0.005, unless `score` is given here.
    """
    if isinstance(data, Split):
        other = None if split == data.name else split
        refuse("the data is one split already", split=other, images=images, data_format=data_format)
    else:
        data = with_images(as_dataset(data, images, data_format))[split or "val"]
    detector = Detector(model, detector_options.pop("score", KEEP_SCORE), **detector_options)
    scored, detections = detect_split(detector, data.relabelled(detector.class_names))
    metrics = coco_metrics(scored, detections, detector.spec.max_detections)
    return replace(metrics, min_score=detector.spec.score)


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
