"""`evaluate`: the accuracy of a model, or of several, on a split."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from keras_yolov3.architecture.spec import KEEP_SCORE
from keras_yolov3.datasets.checks import with_images
from keras_yolov3.datasets.dataset import Dataset, Split
from keras_yolov3.datasets.load import Data, as_dataset, check_outside
from keras_yolov3.errors import InputError, refuse
from keras_yolov3.evaluation.comparison import (
    ComparedMetrics,
    Comparison,
    page_names,
)
from keras_yolov3.evaluation.metrics import Metrics
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.files.images import read_input
from keras_yolov3.files.output import Output, megabytes
from keras_yolov3.files.text import Location
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.engines.engine import milliseconds
from keras_yolov3.loading import model_path

if TYPE_CHECKING:
    from collections.abc import Sequence

    import tensorflow as tf

    from keras_yolov3.model import YOLOv3
    from keras_yolov3.pipeline.elements import BoxFormat

Model: TypeAlias = "Location | YOLOv3 | Detector"
Labelled: TypeAlias = "Data | Split | tf.data.Dataset"


@overload
def evaluate(model: Model, data: Labelled, split: str | None = None, **options: Any) -> Metrics: ...
@overload
def evaluate(
    model: list | tuple, data: Labelled, split: str | None = None, **options: Any
) -> Comparison: ...
def evaluate(
    model: "Model | Sequence[Model]",
    data: Labelled,
    split: str | None = None,
    *,
    out: Location | None = None,
    overwrite: bool = False,
    threshold: float | None = None,
    images: Location | None = None,
    data_format: str | None = None,
    bounding_box_format: "BoxFormat | None" = None,
    **detector_options: Any,
) -> Metrics | Comparison:
    """The metrics of anything that `Detector` opens, on the classes that it shares with the data.

    Args:
        model: One, or a list to compare.
        data: A dataset, its path, a split, or your own elements as `make_pipeline` takes them.
        split: Which of a dataset's splits. The default is `val`.
        out: A folder, which gets `report.html`.
        overwrite: Replace an earlier report.
        threshold: The score for precision, recall and F1. The default is the model's own.
        images, data_format: For a dataset's path, as in `load_dataset`.
        bounding_box_format: That of your own boxes, as in `make_pipeline`.
        detector_options: Those of `Detector`. Whatever threshold a `Detector` reports at, its
            network is scored down to 0.005, unless `score` is given here.

    Returns:
        `ap`, `ap50`, `f1` and more, over all classes and `per_class`. For a list, one for each
        model, with its `megabytes` and `milliseconds` too. Either prints as a table.

    Raises:
        InputError: If the split has no objects, of a class that the model has.

    Example:
        >>> ap50 = yolo.evaluate("run/model.tflite", "photos", "test", out="report").ap50
    """
    models: list = list(model) if (is_list := isinstance(model, list | tuple)) else [model]
    if not models:
        raise InputError("Expected one or more models, got an empty list.")
    if out is None:
        refuse("there is no folder for a report", overwrite=overwrite or None)
    labelled = _chosen_split(data, split, out, images=images, data_format=data_format)
    score = detector_options.pop("score", KEEP_SCORE)
    with nullcontext() if out is None else Output(Path(out), overwrite) as output:
        if output:
            output.check(output.folder / name for name in page_names(len(models) * is_list))
        scorings, comparison = [], Comparison()
        for number, one in enumerate(models, 1):
            detector = Detector(one, score, **detector_options)
            chosen = detector.spec.changed(threshold=threshold).threshold
            scoring = Scoring.of(
                detector, as_split(labelled, detector.class_names, bounding_box_format)
            )
            scorings.append(scoring := replace(scoring, threshold=chosen))
            if is_list:
                comparison.append(_compared(one, number, detector, scoring))
        if output:  # a small device may lack what draws pages
            from keras_yolov3.evaluation.comparison_report import write_comparison
            from keras_yolov3.evaluation.report import write_report

            with output.files() as stage:
                if is_list:
                    write_comparison(stage, comparison, scorings)
                else:
                    write_report(stage / "report.html", _name(model, 1), scoring)
    return comparison if is_list else scoring.metrics


def as_split(
    data: "Split | tf.data.Dataset", class_names: "Sequence[str]", box_format: "BoxFormat | None"
) -> Split:
    """A split as it is, or a user's own elements as a split with a model's classes."""
    if isinstance(data, Split):
        refuse("a split knows its own boxes", bounding_box_format=box_format)
        return data
    from keras_yolov3.pipeline.streams import stream_split

    return stream_split(data, box_format, class_names)


def _chosen_split(
    data: Labelled, name: str | None, out: Location | None, **reading: Any
) -> "Split | tf.data.Dataset":
    if not isinstance(data, Dataset | str | os.PathLike | list | tuple):
        other = None if name == getattr(data, "name", None) else name
        refuse("the data is one split already", split=other, **reading)
        return data
    dataset = with_images(as_dataset(data, **reading))
    if out is not None:
        check_outside(out, dataset)
    return dataset[name or "val"]


def _name(model: object, number: int) -> str:
    return str(model) if isinstance(model, str | os.PathLike) else f"Model {number}"


def _compared(model: object, number: int, detector: Detector, scoring: Scoring) -> ComparedMetrics:
    pixels, _ = read_input(scoring.split[0].photo, detector.spec.size, detector.spec.resize)
    return ComparedMetrics(
        **vars(scoring.metrics),
        model=_name(model, number),
        megabytes=megabytes(model_path(model)) if isinstance(model, str | os.PathLike) else None,
        milliseconds=milliseconds(detector.engine, [pixels]),
    )
