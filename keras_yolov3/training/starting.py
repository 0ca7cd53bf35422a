"""The model that a run starts from: sized for the data, and holding all weights that fit."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_yolov3.architecture.catalogue import ARCHITECTURES, official_plan
from keras_yolov3.architecture.plan import Plan
from keras_yolov3.class_names import find_classes
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.darknet.presets import PRESETS, recognise
from keras_yolov3.darknet.weights import read_weights
from keras_yolov3.data.dataset import Split
from keras_yolov3.data.sizing import box_shapes, detections_needed, input_size, is_multi_label
from keras_yolov3.errors import InputError, check_choice, listed, refuse
from keras_yolov3.geometry.anchors import coverage, fit_anchors
from keras_yolov3.geometry.resize import ResizeMode
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.transfer import transfer_weights
from keras_yolov3.training.recipe import Recipe

log = logging.getLogger(__name__)

LONG_SIDE = 416

_USABLE_ANCHORS = 0.45
"""A trained model keeps its anchors down to this mean IoU: its heads have learnt their sizes."""


class _Start(NamedTuple):
    plan: Plan
    source: YOLOv3 | None
    """The whole trained model to take weights from, if there is one."""
    long_side: int = LONG_SIDE
    resize: ResizeMode = "letterbox"


def starting_model(recipe: Recipe, split: Split) -> YOLOv3:
    plan, source, long_side, resize = _start(recipe)
    size = input_size(split, recipe.size or long_side + -long_side % plan.stride, plan.stride)
    resize = recipe.resize or resize
    shapes, labels = box_shapes(split, size, resize)
    count = 1 + max(max(yolo.mask) for yolo in plan.yolos.values())
    if recipe.anchors:
        anchors, origin = np.array(recipe.anchors), "the recipe's"
    elif (
        source
        and len(source.anchors) >= count
        and coverage(shapes, source.anchors).mean_iou >= _USABLE_ANCHORS
    ):
        anchors, origin = source.anchors, "kept"
    else:
        anchors, origin = fit_anchors(shapes, count, labels), "fitted"

    model = YOLOv3(
        split.class_names, plan, size=size, anchors=anchors, resize=resize, dtype=recipe.precision
    )
    multi_label = is_multi_label(split) if recipe.multi_label is None else recipe.multi_label
    model.spec = model.spec.changed(
        max_detections=detections_needed(split), multi_label=multi_label
    )
    pairs = " ".join(f"{w:g},{h:g}" for w, h in anchors)
    log.info("Input %dx%d, by %s. Anchors (%s): %s.", *size, resize, origin, pairs)
    if multi_label and recipe.multi_label is None:
        log.info("Classes share boxes in this data, so an object may be reported under several.")
    if source:
        log.info(transfer_weights(source, model))
        _name_dropped_classes(source, model)
    elif recipe.weights:
        filled = read_weights(model_path(recipe.weights), model)
        log.info("Kept the first %d of %d convolutions.", filled, len(plan.convs))
    return model


def _name_dropped_classes(source: YOLOv3, model: YOLOv3) -> None:
    places = find_classes(source.class_names, model.class_names)
    if lost := [name for name, at in zip(source.class_names, places, strict=True) if at is None]:
        log.warning(
            "The new model will no longer detect %d of the %d classes that it starts with: %s. "
            "To keep one, train on a dataset that also has labelled photos of it.",
            *(len(lost), len(places), listed(lost)),
        )


def is_from_scratch(recipe: Recipe) -> bool:
    return _is_untrained(recipe.model) and not recipe.weights


def _is_untrained(model: str) -> bool:
    return model in ARCHITECTURES or model.lower().endswith(".cfg")


def _start(recipe: Recipe) -> _Start:
    name = recipe.model
    if not Path(name).exists() and name == Path(name).stem:
        check_choice("model", name, [*ARCHITECTURES, *PRESETS])
    if recipe.width != 1 and name not in ARCHITECTURES:
        raise InputError(f"--width applies to an architecture such as yolov3, not to {name}.")
    if recipe.freeze and is_from_scratch(recipe):
        raise InputError(f"--freeze keeps a trained backbone, but {name} starts from scratch.")
    if is_from_scratch(recipe):
        refuse(f"{name} has no weights to describe", cfg=recipe.cfg, names=recipe.names)
    if _is_untrained(name):
        return _untrained(recipe)
    if recipe.weights:
        raise InputError(f"{name} has weights of its own, so --weights cannot be used with it.")
    source = load_model(name, cfg=recipe.cfg, names=recipe.names)
    if model_path(name).suffix.lower() == ".keras":  # trained here, so its input was chosen for it
        return _Start(source.plan, source, max(source.size), source.spec.resize)
    return _Start(source.plan, source, max(*source.size, LONG_SIDE))


def _untrained(recipe: Recipe) -> _Start:
    """An architecture or a cfg, and the model in `weights` if that file is a whole one."""
    if recipe.model in ARCHITECTURES:
        start = _Start(official_plan(recipe.model, 1, recipe.width), None)
    else:
        cfg = read_cfg(Path(recipe.model))
        resize: ResizeMode = "stretch" if cfg.letterbox is False else "letterbox"
        start = _Start(cfg.plan, None, max(*cfg.size, LONG_SIDE), resize)
    if not recipe.weights:
        return start
    path = model_path(recipe.weights)
    described = recipe.cfg or path.suffix.lower() == ".keras" or path.with_suffix(".cfg").exists()
    if not (described or recognise(path)):
        refuse(f"{path} holds only the first layers", names=recipe.names)
        return start
    source, plan = load_model(path, cfg=recipe.cfg, names=recipe.names), start.plan
    if source.plan.kernel_shapes()[0] != plan.kernel_shapes()[0]:
        raise InputError(f"{path} is not a {recipe.model}. To fine-tune it, pass it as --model.")
    if source.plan.for_classes(1).kernel_shapes() == plan.for_classes(1).kernel_shapes():
        plan = plan.with_masks(source.spec.masks)  # each head has learnt its own anchors
    return start._replace(plan=plan, source=source)
