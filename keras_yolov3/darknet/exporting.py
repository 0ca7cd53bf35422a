"""A model as Darknet's three files."""

from pathlib import Path

from keras_yolov3.architecture.class_names import label_lines
from keras_yolov3.architecture.plan import (
    AvgPool,
    Conv,
    Dropout,
    Layer,
    MaxPool,
    Plan,
    Route,
    ScaleChannels,
    Shortcut,
    Upsample,
    Yolo,
)
from keras_yolov3.architecture.spec import SHOW_SCORE, Spec
from keras_yolov3.darknet.weights import write_weights
from keras_yolov3.model import YOLOv3

DARKNET_FILES = "model.weights", "model.cfg", "model.names"


def write_darknet(model: YOLOv3, spec: Spec, folder: Path) -> Path:
    """Write the three files into a folder, and return that of the weights."""
    weights, cfg, names = (folder / name for name in DARKNET_FILES)
    cfg.write_text(cfg_text(model.plan, spec), "utf-8")
    names.write_bytes(label_lines(spec.class_names))
    write_weights(weights, model, spec.resize)
    return weights


def cfg_text(plan: Plan, spec: Spec) -> str:
    net: dict = {"batch": 1, "subdivisions": 1, "height": spec.size[0], "width": spec.size[1]}
    net |= {"channels": plan.channels, "letter_box": int(spec.resize == "letterbox")}
    net |= {} if spec.threshold == SHOW_SCORE else {"score_threshold": spec.threshold}
    sections = [("net", net), *(_section(layer, i, spec) for i, layer in enumerate(plan.layers))]
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in options.items())
        for name, options in sections
    )


def _section(layer: Layer, index: int, spec: Spec) -> tuple[str, dict]:
    """Options that only some Darknets know are left out where they do nothing."""
    match layer:
        case Conv():
            options: dict = {"batch_normalize": int(layer.batch_norm), "filters": layer.filters}
            options |= {"size": layer.size, "stride": layer.stride, "groups": layer.groups}
            options |= (
                {"pad": 1} if layer.padding == layer.size // 2 else {"padding": layer.padding}
            )
            return "convolutional", options | {"activation": layer.activation}
        case Shortcut():
            return "shortcut", {"from": layer.source - index, "activation": layer.activation}
        case Route():
            group = {"groups": layer.groups, "group_id": layer.group_id} if layer.groups > 1 else {}
            return "route", {"layers": ",".join(str(i - index) for i in layer.sources), **group}
        case MaxPool():
            return "maxpool", {"size": layer.size, "stride": layer.stride}
        case AvgPool():
            return "avgpool", {}
        case ScaleChannels():
            activation = {} if layer.activation == "linear" else {"activation": layer.activation}
            return "scale_channels", {"from": layer.source - index, **activation}
        case Upsample():
            return "upsample", {"stride": layer.stride}
        case Dropout():
            return "dropout", {"probability": layer.probability}
        case Yolo():
            options = {"mask": ",".join(map(str, layer.mask)), "num": len(spec.anchors)}
            options |= {"anchors": ", ".join(f"{w:.9g},{h:.9g}" for w, h in spec.anchors)}
            options |= {"classes": len(spec.class_names)}
            return "yolo", options | ({"scale_x_y": layer.scale_xy} if layer.scale_xy != 1 else {})
