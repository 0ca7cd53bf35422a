"""`evaluate`: a model's accuracy on a split."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.architecture.spec import KEEP_SCORE
from keras_yolov3.datasets.checks import with_images
from keras_yolov3.datasets.dataset import Dataset, Split
from keras_yolov3.datasets.load import Data, as_dataset
from keras_yolov3.errors import InputError, refuse
from keras_yolov3.evaluation.coco import Metrics, coco_metrics
from keras_yolov3.files.text import Location
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.progress import progress

if TYPE_CHECKING:
    import tensorflow as tf

    from keras_yolov3.model import YOLOv3
    from keras_yolov3.pipeline.elements import BoxFormat


log = logging.getLogger(__name__)


def evaluate(
    model: "Location | YOLOv3 | Detector",
    data: "Data | Split | tf.data.Dataset",
    split: str | None = None,
    *,
    images: Location | None = None,
    data_format: str | None = None,
    bounding_box_format: "BoxFormat | None" = None,
    **detector_options: Any,
) -> Metrics:
    """COCO metrics of anything that `Detector` opens, on the classes that it shares with the data.

    Args:
        data: A dataset, its path, a split, or your own elements as `make_pipeline` takes them.
        split: Which of a dataset's splits. The default is `val`.
        images, data_format: For a dataset's path, as in `load_dataset`.
        bounding_box_format: That of your own boxes, as in `make_pipeline`.
        detector_options: Those of `Detector`. Whatever threshold a `Detector` reports at, its
            network is scored down to 0.005, unless `score` is given here.

    Returns:
        `ap`, `ap50`, `ap75` and more, over all classes and `per_class`. It prints as a table.

    Raises:
        InputError: If the split has no objects, of a class that the model has.

    Example:
        >>> ap50 = yolo.evaluate("run/model.tflite", "photos", "test").ap50
    """
    if isinstance(data, Dataset | str | os.PathLike | list | tuple):
        data = with_images(as_dataset(data, images=images, data_format=data_format))[split or "val"]
    else:
        other = None if split == getattr(data, "name", None) else split
        refuse("the data is one split already", split=other, images=images, data_format=data_format)
    detector = Detector(model, detector_options.pop("score", KEEP_SCORE), **detector_options)
    unshared: dict = {}
    if isinstance(data, Split):
        data, unshared = shared_classes(data, detector.class_names)
    samples = as_split(data, detector.class_names, bounding_box_format)
    scored, detections = detect_split(detector, samples)
    metrics = coco_metrics(scored, detections, detector.spec.max_detections)
    return replace(metrics, min_score=detector.spec.score, **unshared)


def shared_classes(split: Split, class_names: Sequence[str]) -> tuple[Split, dict[str, tuple]]:
    """The split with a model's classes alone, and the names that only one of the two has."""
    found = find_classes(split.class_names, class_names)
    shared = split.renumbered(found, class_names)
    if not shared.box_count:
        split.relabelled(class_names)  # which refuses, naming both sides' classes
    counted = zip(split.class_names, found, split.class_counts, strict=True)
    return shared, {
        "only_in_data": tuple(name for name, label, n in counted if n and label is None),
        "only_in_model": tuple(name for at, name in enumerate(class_names) if at not in found),
    }


def as_split(
    data: "Split | tf.data.Dataset", class_names: Sequence[str], box_format: "BoxFormat | None"
) -> Split:
    """A split or a user's own elements, as a split with a model's classes."""
    if isinstance(data, Split):
        refuse("a split knows its own boxes", bounding_box_format=box_format)
        return data.relabelled(class_names)
    from keras_yolov3.pipeline.streams import stream_split

    return stream_split(data, box_format, class_names)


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
