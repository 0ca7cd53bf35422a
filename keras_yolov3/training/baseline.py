"""The trained model that a run starts from, as the result to beat."""

import logging
from typing import NamedTuple

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.evaluation.metrics import Metrics
from keras_yolov3.geometry.resize import Size
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.transfer import for_classes
from keras_yolov3.training.recipe import Recipe

log = logging.getLogger(__name__)


class Baseline(NamedTuple):
    model: YOLOv3
    """With outputs for the data's classes, and otherwise as it came."""
    metrics: Metrics
    """On `val`."""


def knows_a_class(model: YOLOv3, split: Split) -> bool:
    found = find_classes(split.class_names, model.class_names)
    return any(n and label is not None for n, label in zip(split.class_counts, found, strict=True))


def baseline_of(source: YOLOv3, recipe: Recipe, size: Size, val: Split) -> Baseline:
    """`size` is the run's. Like the other settings, it applies only if the recipe asks for it."""
    model = for_classes(source, val.class_names, quietly=True)
    model.spec = model.spec.changed(
        anchors=recipe.anchors,
        size=size if recipe.size else None,
        resize=recipe.resize,
        multi_label=recipe.multi_label,
    )
    metrics = evaluate(model, val)
    log.info("Before training: AP %.3f, AP50 %.3f", metrics.ap, metrics.ap50)
    return Baseline(model, metrics)
