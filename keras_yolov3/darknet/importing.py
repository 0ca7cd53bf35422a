"""A model from Darknet's files."""

import logging
from dataclasses import replace
from pathlib import Path

from keras_yolov3.architecture.class_names import told_apart
from keras_yolov3.architecture.official import COCO_ANCHORS, official_plan
from keras_yolov3.darknet.cfg import Cfg, read_cfg
from keras_yolov3.darknet.presets import COCO_NAMES, Preset, recognise
from keras_yolov3.darknet.weights import check_whole, read_header, read_weights
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import MAX_SETTINGS_BYTES, read_lines
from keras_yolov3.geometry.resize import ResizeMode
from keras_yolov3.model import YOLOv3

log = logging.getLogger(__name__)


def load_darknet(weights: Path, cfg: Path | None = None, names: Path | None = None) -> YOLOv3:
    """The cfg and names default to those beside the weights. An official file needs neither."""
    resize: ResizeMode = read_header(weights).resize
    preset = recognise(weights)
    if preset and not preset.cfg_sha256:
        # Only a namesake counts: any other cfg in the folder is likely the user's own model's.
        network = _official(preset, cfg or _namesake(weights, ".cfg"))
        names = names or _namesake(weights, ".names") or COCO_NAMES
    elif cfg := cfg or _beside(weights, ".cfg"):
        network, names = read_cfg(cfg), names or _beside(weights, ".names")
        names = names or (COCO_NAMES if preset else None)
    else:
        raise InputError(f"{weights} has no .cfg file beside it. Name one with --cfg.")
    check_whole(weights, network.plan, network.class_count)
    if network.letterbox is not None:
        resize = "letterbox" if network.letterbox else "stretch"
    class_names = _class_names(names, network.class_count)
    model = YOLOv3(
        class_names, network.plan, size=network.size, anchors=network.anchors, resize=resize
    )
    model.spec = model.spec.changed(threshold=network.threshold)
    read_weights(weights, model)
    return model


def _official(preset: Preset, path: Path | None) -> Cfg:
    """The network of an official file, with the masks that it was trained with."""
    plan, anchors = official_plan(preset.stem, 80), COCO_ANCHORS[preset.stem]
    network = read_cfg(path) if path else Cfg(plan, (416, 416), anchors, 80, letterbox=True)
    return replace(network, plan=network.plan.with_masks(preset.masks))


def _namesake(weights: Path, suffix: str) -> Path | None:
    return path if (path := weights.with_suffix(suffix)).is_file() else None


def _beside(weights: Path, suffix: str) -> Path | None:
    """The file with the weights' stem, else the only one of its kind in their folder."""
    found = sorted(path for path in weights.parent.iterdir() if path.suffix.lower() == suffix)
    found = [path for path in found if path.stem == weights.stem] or found
    if len(found) > 1:
        choices = ", ".join(path.name for path in found)
        raise InputError(f"{weights} could go with {choices}. Choose one with --{suffix[1:]}.")
    return found[0] if found else None


def _class_names(path: Path | None, count: int) -> list[str]:
    if path is None:
        log.warning("There is no .names file, so classes are numbered. Name one with --names.")
        return [str(label) for label in range(count)]
    lines = dict(read_lines(path, MAX_SETTINGS_BYTES))
    names = list(lines.values())
    if max(lines, default=0) == count:  # a blank line stands for a class too
        names = [lines.get(label + 1, f"class_{label}") for label in range(count)]
    if len(names) != count:
        raise InputError(f"{path} names {len(names)} classes, but the network has {count}.")
    return list(told_apart(dict(enumerate(names))).values())
