"""The settings that a recipe leaves open, as smooth functions of the run's length and its start."""

import logging
import math

import msgspec
import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.hardware import batch_of_one_is_slow, cpu_only
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import box_shapes
from keras_yolov3.errors import InputError
from keras_yolov3.model import YOLOLoss, YOLOv3
from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.pipeline.crops import crop_window, views_an_epoch
from keras_yolov3.training.pace import Pace
from keras_yolov3.training.recipe import Recipe, SettledRecipe
from keras_yolov3.training.start import is_fine_tuning, is_from_scratch

log = logging.getLogger(__name__)

EPOCHS = 50

_LEAST_CROP = 256
_FROZEN_TO_STRIDE = {3000: 8, 9000: 4, 50_000: 4, 200_000: 0}
"""By the images that a run will see. The first layers see edges and textures, which all photos
share. In a light network those down to stride 8 take half of a step."""


def ramp(x: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`, by equal steps for each doubling."""
    return float(np.interp(math.log(x), np.log([low, high]), [0, 1]))


def settled(
    recipe: Recipe,
    model: YOLOv3,
    split: Split,
    strategy: tf.distribute.Strategy,
    start_ap50: float = 0.0,
    pace: Pace | None = None,
) -> SettledRecipe:
    """The recipe with all filled in that was left to the data, the model or the run's length."""
    scratch, replicas = is_from_scratch(recipe), strategy.num_replicas_in_sync
    epochs = recipe.epochs or (None if recipe.minutes else EPOCHS)
    affordable = pace.photos * replicas if pace else math.inf
    passes = min(epochs or math.inf, affordable / len(split))
    long = ramp(passes, 20, 80)
    crop = _crop(model, split, scratch * long) if recipe.crop is None else recipe.crop
    seen = passes * views_an_epoch(split, model.size, model.spec.resize, crop)

    # What a model knows already is lost at the full rate, unless there are boxes enough to relearn.
    skill = min(1.0, start_ap50 / 0.5)
    calm = 20 ** -(skill * (1 - ramp(np.median([n for n in split.class_counts if n]), 10, 200)))
    # In a sprint, outputs need bolder steps, the rest calmer ones, and momentum a shorter memory.
    sprint = (1 - ramp(seen, 600, 2400)) * (1 - skill)
    # Augmentation and weight decay pay once each photo is seen often enough to be learnt by heart.
    strength = long if scratch else ramp(passes, 2, 20)
    by_heart = scratch * strength * (1 - ramp(seen, 25_000, 100_000))
    freezes = is_fine_tuning(recipe) and cpu_only()
    whole = crop_window(model.size, crop) == model.size

    defaults = {
        "crop": crop,
        "frozen_layers": _frozen_layers(model, seen) if freezes else 0,
        "batch_size": (4 + 2 * round(2 * ramp(seen, 4000, 16_000)) if scratch else 8) * replicas,
        "lr": _rounded(2e-3 * calm / 2**sprint),
        "optimizer": "muon",
        "output_boost": 1 if recipe.optimizer == "sgd" else _rounded(10**sprint),
        "class_boost": 1 if recipe.optimizer == "sgd" else 10,
        "momentum": _rounded(0.9 - 0.1 * sprint),
        "weight_decay": _rounded(0.05 * 5**by_heart),
        "augmentation": Augmentation(
            scale=_rounded(0.1 + strength * (0.15 if scratch else 0.4)),
            colour=_rounded(0.2 + strength * (0 if scratch else 0.2)),
            mosaic=_rounded(long * (scratch or whole)),
        ),
    }
    loss: dict = {"box_weight": _rounded(5 * 2**by_heart)}
    filled = recipe.changed(
        **{name: value for name, value in defaults.items() if getattr(recipe, name) is None},
        epochs=epochs,
        loss=YOLOLoss(**loss | recipe.loss).settings,
        size=model.size,
        resize=model.spec.resize,
        anchors=model.spec.anchors,
        multi_label=model.spec.multi_label,
    )
    result = SettledRecipe(**msgspec.structs.asdict(filled))
    _check(result, model, strategy)
    log.info("%s", _in_words(result, model))
    return result


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _crop(model: YOLOv3, split: Split, growth: float) -> int:
    """A window that nine objects in ten fit with room to spare, or 0 if that is the whole input.

    With a `growth` from 0 to 1, it goes that far towards the whole input.
    """
    shapes, _ = box_shapes(split, model.size, model.spec.resize)
    least = max(_LEAST_CROP, 1.25 * np.quantile(shapes.max(axis=1), 0.9))
    side = int(least + growth * (max(model.size) - least))
    side += -side % model.plan.stride
    return side if side < max(model.size) else 0


def _frozen_layers(model: YOLOv3, seen: float) -> int:
    strides = [feature.stride for feature in model.plan.features()[: model.plan.backbone_length]]
    counts = [
        next((i for i, stride in enumerate(strides) if most < stride < math.inf), 0)
        for most in _FROZEN_TO_STRIDE.values()
    ]
    return round(np.interp(math.log(seen), np.log(list(_FROZEN_TO_STRIDE)), counts))


def _check(recipe: SettledRecipe, model: YOLOv3, strategy: tf.distribute.Strategy) -> None:
    replicas, plan = strategy.num_replicas_in_sync, model.plan
    if recipe.batch_size % replicas:
        raise InputError(f"A batch of {recipe.batch_size} cannot be shared by {replicas} devices.")
    if recipe.batch_size == replicas and batch_of_one_is_slow():
        raise InputError(
            "On this CPU a batch of 1 needs TF_ENABLE_ONEDNN_OPTS=0. Or use a batch of 2."
        )
    for name in "output_boost", "class_boost":
        if recipe.optimizer == "sgd" and getattr(recipe, name) != 1:
            raise InputError(f"{name} applies to adamw and muon, not to sgd.")
    if recipe.crop % plan.stride:
        raise InputError(f"Expected a crop that is a multiple of {plan.stride}, got {recipe.crop}.")
    if recipe.frozen_layers > min(plan.outputs):
        raise InputError(f"frozen_layers must leave the outputs free: at most {min(plan.outputs)}.")
    if recipe.minutes and strategy.cluster_resolver:
        raise InputError("Machines' clocks would disagree on --minutes. Give --epochs instead.")
    if recipe.patience and strategy.cluster_resolver:
        raise InputError("Only one machine validates, so the others could not heed --patience.")
    if recipe.epochs and recipe.freeze >= recipe.epochs:
        log.warning("The backbone stays frozen for all of the %d epochs.", recipe.epochs)


def _in_words(recipe: SettledRecipe, model: YOLOv3) -> str:
    window, changes = crop_window(model.size, recipe.crop), recipe.augmentation
    views = "whole photos" if window == model.size else "crops of {}x{}".format(*window)
    frozen = f" The first {recipe.frozen_layers} layers are frozen." * bool(recipe.frozen_layers)
    return (
        f"Batches of {recipe.batch_size} {views}, with zoom {changes.scale:g} and mosaic "
        f"{changes.mosaic:g}, at a rate of {recipe.lr:g}.{frozen}"
    )
