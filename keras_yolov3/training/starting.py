"""The model that a run starts from: sized for the data, and holding all weights that fit."""

import logging
from pathlib import Path

import numpy as np

from keras_yolov3.architecture.catalogue import ARCHITECTURES, official_plan
from keras_yolov3.architecture.plan import Plan
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.darknet.presets import PRESETS, recognise
from keras_yolov3.darknet.weights import read_weights
from keras_yolov3.data.dataset import Split
from keras_yolov3.data.sizing import box_shapes, detections_needed, input_size
from keras_yolov3.errors import InputError, check_choice
from keras_yolov3.geometry.anchors import coverage, fit_anchors
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.transfer import transfer_weights
from keras_yolov3.training.recipe import Recipe

log = logging.getLogger(__name__)

LONG_SIDE = 416

_USABLE_ANCHORS = 0.45
"""A trained model keeps its anchors down to this mean IoU: its heads have learnt their sizes."""


def starting_model(recipe: Recipe, split: Split) -> YOLOv3:
    plan, source = _network(recipe)
    size = input_size(split, recipe.size or _long_side(recipe, source), plan.stride)
    resize = recipe.resize or "letterbox"
    shapes = box_shapes(split, size, resize)
    if recipe.anchors:
        anchors, origin = np.array(recipe.anchors), "the recipe's"
    elif source and len(shapes) and coverage(shapes, source.anchors).mean_iou >= _USABLE_ANCHORS:
        anchors, origin = source.anchors, "kept"
    else:
        count = 1 + max(max(yolo.mask) for yolo in plan.yolos.values())
        anchors, origin = fit_anchors(shapes, count), "fitted"

    model = YOLOv3(
        split.class_names, plan, size=size, anchors=anchors, resize=resize, dtype=recipe.precision
    )
    model.spec = model.spec.changed(max_detections=detections_needed(split))
    listed = " ".join(f"{w:g},{h:g}" for w, h in anchors)
    log.info("Input %dx%d. Anchors (%s): %s.", *size, origin, listed)
    if source:
        log.info(transfer_weights(source, model))
    elif recipe.weights:
        filled = read_weights(model_path(recipe.weights), model)
        log.info("Kept the first %d of %d convolutions.", filled, len(plan.convs))
    return model


def is_from_scratch(recipe: Recipe) -> bool:
    return _is_untrained(recipe.model) and not recipe.weights


def _is_untrained(model: str) -> bool:
    return model in ARCHITECTURES or model.lower().endswith(".cfg")


def _network(recipe: Recipe) -> tuple[Plan, YOLOv3 | None]:
    """The plan to train, and the whole trained model to take weights from, if there is one."""
    name = recipe.model
    if not Path(name).exists() and name == Path(name).stem:
        check_choice("model", name, [*ARCHITECTURES, *PRESETS])
    if recipe.width != 1 and name not in ARCHITECTURES:
        raise InputError(f"--width applies to an architecture such as yolov3, not to {name}.")
    if not _is_untrained(name):
        if recipe.weights:
            raise InputError(f"{name} has weights of its own, so --weights cannot be used with it.")
        source = load_model(name, cfg=recipe.cfg, names=recipe.names)
        return source.plan, source

    is_cfg = name not in ARCHITECTURES
    plan = read_cfg(Path(name)).plan if is_cfg else official_plan(name, 1, recipe.width)
    weights = model_path(recipe.weights) if recipe.weights else None
    if weights and (weights.suffix.lower() in (".keras", ".weights") or recognise(weights)):
        source = load_model(weights, cfg=name if is_cfg else recipe.cfg, names=recipe.names)
        if source.plan.kernel_shapes()[0] != plan.kernel_shapes()[0]:
            raise InputError(f"{weights} is not a {name}. To fine-tune it, pass it as --model.")
        return plan, source
    return plan, None


def _long_side(recipe: Recipe, source: YOLOv3 | None) -> int:
    """A model trained here keeps its scale. A Darknet one gets at least the usual size."""
    if source is None:
        return LONG_SIDE
    trained_here = model_path(recipe.weights or recipe.model).suffix.lower() == ".keras"
    return max(source.size) if trained_here else max(*source.size, LONG_SIDE)
