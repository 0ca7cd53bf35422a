"""The defaults that depend on how long a run is, where it starts, and on the machine."""

import logging
import math
from dataclasses import replace

import msgspec
import tensorflow as tf

from keras_yolov3.acceleration.hardware import batch_of_one_is_slow, cores, cpu_only
from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.datasets.dataset import Dataset, Split
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.model import YOLOLoss, YOLOv3
from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.training.initial_model import is_from_scratch
from keras_yolov3.training.recipe import Recipe, SettledRecipe

log = logging.getLogger(__name__)

EPOCHS = 50

_ADEPT_AP50 = 0.4
"""A model that starts out this good would forget more at the full rate than it learns."""
_ADEPT_PHOTOS = 64
_SHORT_RUN = 5000
"""From scratch, a run that sees fewer photos than this gains more from steps than from batches."""
_SPRINT = 1200
"""Below this, outputs need bolder steps, the rest calmer ones, and momentum a shorter memory."""
_LONG_RUN = 50_000
"""Many epochs from scratch on few photos gain from more weight decay and a heavier box term. Past
this many photos seen, the usual decay has steps enough to add up."""
_MOSAIC_EPOCHS = 40
"""Strong augmentation pays once a model sees each photo often enough to learn it by heart."""


def settled(
    recipe: Recipe,
    model: YOLOv3,
    data: Dataset,
    strategy: tf.distribute.Strategy,
    knows_classes: bool = True,
) -> SettledRecipe:
    """The recipe with all filled in that was left to the data, the model or the run's length."""
    photos, scratch = len(data["train"]), is_from_scratch(recipe)
    undecided = None in (recipe.lr, recipe.batch_size, recipe.output_boost, recipe.momentum)
    gentle = knows_classes and not scratch and undecided and _is_adept(model, data["val"])
    epochs = recipe.epochs or (None if recipe.minutes else EPOCHS)
    seen = min(
        (epochs or math.inf) * photos, (recipe.minutes or math.inf) * _photos_a_minute(model)
    )
    sprint = seen < _SPRINT and not gentle
    short = sprint or (scratch and seen < _SHORT_RUN)
    strong = seen >= _MOSAIC_EPOCHS * photos
    by_heart = strong and seen < _LONG_RUN and scratch

    replicas = strategy.num_replicas_in_sync
    batch_size = recipe.batch_size or (4 if short else 8) * replicas
    if batch_size % replicas:
        raise InputError(f"A batch of {batch_size} cannot be shared by {replicas} devices.")
    if batch_size == replicas and batch_of_one_is_slow():
        raise InputError(
            "On this CPU a batch of 1 needs TF_ENABLE_ONEDNN_OPTS=0. Or use a batch of 2."
        )
    if recipe.optimizer == "sgd" and recipe.output_boost not in (None, 1):
        raise InputError("output_boost applies to the optimizer adamw, not to sgd.")
    if recipe.minutes and strategy.cluster_resolver:
        raise InputError("Machines' clocks would disagree on --minutes. Give --epochs instead.")
    if recipe.patience and strategy.cluster_resolver:
        raise InputError("Only one machine validates, so the others could not heed --patience.")
    if epochs and recipe.freeze >= epochs:
        log.warning("The backbone stays frozen for all of the %d epochs.", epochs)
    loss: dict = {"box_weight": 10.0} if by_heart else {}
    filled = recipe.changed(
        epochs=epochs,
        batch_size=batch_size,
        lr=recipe.lr or (1e-4 if gentle else 1e-3 if sprint else 2e-3),
        output_boost=recipe.output_boost or (10 if sprint and recipe.optimizer == "adamw" else 1),
        momentum=recipe.momentum or (0.8 if sprint else 0.9),
        augmentation=recipe.augmentation
        or (Augmentation(scale=0.25, mosaic=1) if strong else Augmentation()),
        weight_decay=(0.25 if by_heart else 0.05) if recipe.weight_decay is None else None,
        loss=YOLOLoss(**loss | recipe.loss).settings,
        size=model.size,
        resize=model.spec.resize,
        anchors=model.spec.anchors,
        multi_label=model.spec.multi_label,
    )
    return SettledRecipe(**msgspec.structs.asdict(filled))


def _is_adept(model: YOLOv3, split: Split) -> bool:
    """Whether the model finds this data's objects before it is trained on them."""
    labelled = replace(split, samples=[sample for sample in split if sample.has_objects])
    ap50 = evaluate(model, replace(split, samples=sample_evenly(labelled, _ADEPT_PHOTOS))).ap50
    if ap50 >= _ADEPT_AP50:
        log.info("The model starts at AP50 %.2f, so its defaults are gentle.", ap50)
    return ap50 >= _ADEPT_AP50


def _photos_a_minute(model: YOLOv3) -> float:
    """Roughly, to tell a short run from a long one before it starts."""
    features, pixels = model.plan.features(), math.prod(model.size)
    shapes = model.plan.kernel_shapes().items()
    multiplications = sum(
        math.prod(shape) * pixels / features[i].stride ** 2 for i, shape in shapes
    )
    core_seconds = 7e-7 * pixels + 7e-11 * multiplications
    return 60 * (cores() if cpu_only() else 100) / core_seconds
