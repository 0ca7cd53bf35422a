"""The model that a run starts from: sized for the data, and holding all weights that fit."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.architecture.official import ARCHITECTURES, official_plan
from keras_yolov3.architecture.plan import Plan
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.darknet.presets import PRESETS, recognise
from keras_yolov3.darknet.weights import read_weights
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import box_shapes, detections_needed, input_size, is_multi_label
from keras_yolov3.errors import InputError, check_choice, refuse
from keras_yolov3.geometry.anchors import cluster_shapes, coverage
from keras_yolov3.geometry.resize import ResizeMode
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.transfer import transfer_weights
from keras_yolov3.training.recipe import Recipe

log = logging.getLogger(__name__)

LONG_SIDE = 416
TRAINED_OBJECT, UNTRAINED_OBJECT = "<a trained YOLOv3>", "<an untrained YOLOv3>"
"""What a recipe calls a model that was passed in from Python."""

_USABLE_ANCHORS = 0.45
"""A trained model keeps its anchors down to this mean IoU: its heads have learnt their sizes."""


class _Start(NamedTuple):
    plan: Plan
    source: YOLOv3 | None
    """The whole trained model to take weights from, if there is one."""
    long_side: int = LONG_SIDE
    resize: ResizeMode = "letterbox"


def recipe_of(model: YOLOv3) -> dict[str, Any]:
    """The settings that a model which is passed to `train` stands for."""
    norms = (block.norm for block in model.blocks().values() if block.conv.batch_norm)
    trained = any((norm.moving_variance.numpy() != 1).any() for norm in norms)
    settings = {"model": TRAINED_OBJECT if trained else UNTRAINED_OBJECT, "size": model.size}
    settings |= {"anchors": model.spec.anchors, "resize": model.spec.resize}
    policy = model.dtype_policy.name
    return settings | ({} if policy == "float32" else {"precision": policy})


def initial_model(recipe: Recipe, split: Split, given: YOLOv3 | None) -> tuple[YOLOv3, bool]:
    """A new model, and whether it starts out knowing any of the split's classes."""
    plan, source, long_side, resize = _start(recipe, given)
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
        anchors, origin = cluster_shapes(shapes, count, labels), "fitted"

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
        transfer_weights(source, model)
    elif recipe.weights:
        filled = read_weights(model_path(recipe.weights), model)
        log.info("Kept the first %d of %d convolutions.", filled, len(plan.convs))
    if given:
        model.set_frozen(given.frozen_parts())
    known = find_classes(split.class_names, source.class_names if source else [])
    return model, any(label is not None for label in known)


def is_from_scratch(recipe: Recipe) -> bool:
    return (recipe.model == UNTRAINED_OBJECT or _is_untrained(recipe.model)) and not recipe.weights


def _is_untrained(model: str) -> bool:
    return model in ARCHITECTURES or model.lower().endswith(".cfg")


def _start(recipe: Recipe, given: YOLOv3 | None) -> _Start:
    name = recipe.model
    if not given and not Path(name).exists() and name == Path(name).stem:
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
    path = Path() if given else model_path(name)
    source = load_model(given or path, cfg=recipe.cfg, names=recipe.names)
    if given or path.suffix.lower() == ".keras":  # trained here, so its input was chosen for it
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
