"""The defaults that depend on how long a run is, and on the machine."""

import math

import tensorflow as tf

from keras_yolov3.data.augmentation import Augmentation
from keras_yolov3.errors import InputError
from keras_yolov3.hardware import cores, single_images_crawl
from keras_yolov3.model import YOLOLoss
from keras_yolov3.training.devices import fastest_precision
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.starting import is_from_scratch

EPOCHS = 50

_SHORT_RUN = 5000
"""From scratch, a run that sees fewer photos than this gains more from steps than from batches."""
_SPRINT = 1200
"""Below this, the outputs need bolder steps to get anywhere, and momentum a shorter memory."""
_MOSAIC_EPOCHS = 40
"""Strong augmentation pays once a model sees each photo often enough to learn it by heart."""


def settled(recipe: Recipe, photos: int, strategy: tf.distribute.Strategy) -> Recipe:
    """The recipe with the settings of its optimiser, batches and loss all filled in."""
    epochs = recipe.epochs or (None if recipe.minutes else EPOCHS)
    seen = min((epochs or math.inf) * photos, (recipe.minutes or math.inf) * _photos_a_minute())
    sprint, short = seen < _SPRINT, seen < (_SHORT_RUN if is_from_scratch(recipe) else _SPRINT)
    strong = seen >= _MOSAIC_EPOCHS * photos

    replicas = strategy.num_replicas_in_sync
    batch_size = recipe.batch_size or (4 if short else 8) * replicas
    if batch_size % replicas:
        raise InputError(f"A batch of {batch_size} cannot be shared by {replicas} devices.")
    if (
        batch_size == replicas
        and single_images_crawl()
        and not tf.config.list_logical_devices("GPU")
    ):
        raise InputError(
            "On this CPU a batch of 1 needs TF_ENABLE_ONEDNN_OPTS=0. Or use a batch of 2."
        )
    if recipe.minutes and strategy.cluster_resolver:
        raise InputError("Machines' clocks would disagree on --minutes. Give --epochs instead.")
    return recipe.changed(
        epochs=epochs,
        batch_size=batch_size,
        output_boost=recipe.output_boost or (5 if sprint else 1),
        momentum=recipe.momentum or (0.8 if sprint else 0.9),
        augmentation=recipe.augmentation
        or (Augmentation(scale=0.25, mosaic=1) if strong else Augmentation()),
        loss=YOLOLoss(**recipe.loss).settings,
        precision=recipe.precision or fastest_precision(),
    )


def _photos_a_minute() -> int:
    """Roughly, to tell a short run from a long one before it starts."""
    return 20_000 if tf.config.list_physical_devices("GPU") else 250 * cores()
