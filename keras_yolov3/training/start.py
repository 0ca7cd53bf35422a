"""What a run starts from: a network, and the trained model behind it if there is one."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from keras_yolov3.acceleration.hardware import cpu_only
from keras_yolov3.architecture.official import ARCHITECTURES, official_plan
from keras_yolov3.architecture.plan import Plan
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.darknet.presets import PRESETS, fetch, recognise
from keras_yolov3.errors import InputError, check_choice, refuse
from keras_yolov3.geometry.resize import ResizeMode, parse_size
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.training.recipe import Recipe

log = logging.getLogger(__name__)

LONG_SIDE = 416
TRAINED_OBJECT, UNTRAINED_OBJECT = "<a trained YOLOv3>", "<an untrained YOLOv3>"
"""What a recipe calls a model that was passed in from Python."""

_LIGHT = "yolo-fastest-xl-coco", "it knows COCO, and is light enough to train on a CPU"
_FULL = "yolov3-coco", "it knows COCO, and a GPU can train Darknet-53"


class Start(NamedTuple):
    plan: Plan
    source: YOLOv3 | None
    """The whole trained model to take weights from, if there is one."""
    long_side: int = LONG_SIDE
    resize: ResizeMode = "letterbox"
    is_sized: bool = False
    """Whether `long_side` was chosen for photos like these."""


def recipe_of(model: YOLOv3) -> dict[str, Any]:
    """The settings that a model which is passed to `train` stands for."""
    norms = (block.norm for block in model.blocks().values() if block.conv.batch_norm)
    trained = any((norm.moving_variance.numpy() != 1).any() for norm in norms)
    settings: dict[str, Any] = {"model": TRAINED_OBJECT if trained else UNTRAINED_OBJECT}
    settings |= {"size": model.size, "anchors": model.spec.anchors, "resize": model.spec.resize}
    settings["frozen_layers"] = 0  # it says for itself what is frozen
    policy = model.dtype_policy.name
    return settings | ({} if policy == "float32" else {"precision": policy})


def default_model(recipe: Recipe) -> str:
    """The best start that this machine can train and can get."""
    if recipe.width or recipe.weights or recipe.cfg or recipe.names:
        return "yolov3"
    parse_size(recipe.size or LONG_SIDE)  # a slip should not cost a download
    for name, reason in [_LIGHT] if cpu_only() else [_FULL, _LIGHT]:
        try:
            fetch(PRESETS[name])
        except InputError as error:
            log.warning("The pretrained %s cannot be had. %s", name, error)
        else:
            log.info("Starting from %s: %s. --model chooses another.", name, reason)
            return name
    name = "yolov3-tiny" if cpu_only() else "yolov3"
    log.warning("Training %s from scratch instead, which needs more time and photos.", name)
    return name


def is_from_scratch(recipe: Recipe) -> bool:
    return (recipe.model == UNTRAINED_OBJECT or _is_untrained(recipe.model)) and not recipe.weights


def is_fine_tuning(recipe: Recipe) -> bool:
    """Whether it starts from a whole trained model, and not only from its first layers."""
    return not (is_from_scratch(recipe) or recipe.weights)


def _is_untrained(model: str | None) -> bool:
    return model in ARCHITECTURES or str(model).lower().endswith(".cfg")


def start_of(recipe: Recipe, given: YOLOv3 | None) -> Start:
    name = str(recipe.model)
    if not given and not Path(name).exists() and name == Path(name).stem:
        check_choice("model", name, [*ARCHITECTURES, *PRESETS])
    if recipe.width not in (None, 1) and name not in ARCHITECTURES:
        raise InputError(f"--width applies to an architecture such as yolov3, not to {name}.")
    if is_from_scratch(recipe):
        if recipe.freeze or recipe.frozen_layers:
            option = "--freeze" if recipe.freeze else "frozen_layers"
            raise InputError(f"{option} keeps a trained backbone, but {name} starts from scratch.")
        refuse(f"{name} has no weights to describe", cfg=recipe.cfg, names=recipe.names)
    if _is_untrained(name):
        return _untrained(name, recipe)
    if recipe.weights:
        raise InputError(f"{name} has weights of its own, so --weights cannot be used with it.")
    path = Path() if given else model_path(name)
    source = load_model(given or path, cfg=recipe.cfg, names=recipe.names)
    if given or path.suffix.lower() == ".keras":  # trained here, so its input was chosen for it
        return Start(source.plan, source, max(source.size), source.spec.resize, is_sized=True)
    return Start(source.plan, source, max(*source.size, LONG_SIDE))


def _untrained(name: str, recipe: Recipe) -> Start:
    """An architecture or a cfg, and the model in `weights` if that file is a whole one."""
    if name in ARCHITECTURES:
        start = Start(official_plan(name, 1, recipe.width or 1), None)
    else:
        cfg = read_cfg(Path(name))
        resize: ResizeMode = "stretch" if cfg.letterbox is False else "letterbox"
        start = Start(cfg.plan, None, max(*cfg.size, LONG_SIDE), resize)
    if not recipe.weights:
        return start
    path = model_path(recipe.weights)
    described = recipe.cfg or path.suffix.lower() == ".keras" or path.with_suffix(".cfg").exists()
    if not (described or recognise(path)):
        refuse(f"{path} holds only the first layers", names=recipe.names)
        return start
    source, plan = load_model(path, cfg=recipe.cfg, names=recipe.names), start.plan
    if source.plan.kernel_shapes()[0] != plan.kernel_shapes()[0]:
        raise InputError(f"{path} is not a {name}. To fine-tune it, pass it as --model.")
    if source.plan.for_classes(1).kernel_shapes() == plan.for_classes(1).kernel_shapes():
        plan = plan.with_masks(source.spec.masks)  # each head has learnt its own anchors
    return start._replace(plan=plan, source=source)
