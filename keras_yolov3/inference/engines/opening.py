"""Chooses the runtime for a model. Only the one that is needed is imported."""

import os
from typing import TYPE_CHECKING, Any, get_args

from keras_yolov3.acceleration.hardware import check_not_forked
from keras_yolov3.errors import InputError, check_choice, refuse
from keras_yolov3.files.text import Location
from keras_yolov3.formats import exported_format
from keras_yolov3.geometry.resize import Size, parse_size
from keras_yolov3.inference.engines.engine import Engine, Precision
from keras_yolov3.loading import check_no_darknet_files, load_model, model_path

if TYPE_CHECKING:
    from keras_yolov3.model import YOLOv3


def open_engine(
    model: "Location | YOLOv3 | Engine",
    *,
    cfg: Location | None = None,
    names: Location | None = None,
    threads: int | None = None,
    precision: Precision | None = None,
    size: int | str | Size | None = None,
    **settings: Any,
) -> Engine:
    """An engine of that `size`, and with the `Spec` fields in `settings` that are not None.

    An export or an open engine stays as it is: it keeps its own `score` and `resize`, which the
    caller can make up for, and any other difference is refused.
    """
    path = model_path(model) if isinstance(model, str | os.PathLike) else None
    kind = exported_format(path) if path else None
    options, taken = (
        {"threads": threads, "precision": precision},
        kind.engine_options if kind else (),
    )
    foreign = {name: value for name, value in options.items() if name not in taken}
    refuse("threads are for a .tflite or .onnx file, and precision for an .onnx", **foreign)
    if threads is not None and threads < 1:
        raise InputError(f"Expected 1 or more threads, got {threads}.")
    if precision:
        check_choice("precision", precision, get_args(Precision))
    if isinstance(model, Engine):
        engine = model
    elif kind:
        engine = kind.opener()(path, **{name: options[name] for name in taken})
    else:
        check_not_forked()
        loaded = load_model(path or model, cfg=cfg, names=names)
        from keras_yolov3.inference.engines.graphs import keras_engine

        size = None if size is None else parse_size(size, loaded.plan.stride)
        return keras_engine(loaded, loaded.spec.changed(size=size, **settings))

    check_no_darknet_files(path or "The detector", cfg, names)
    built = engine.spec
    wanted = built.changed(size=None if size is None else parse_size(size, 1), **settings)
    for fixed in "size", "iou", "max_detections", "multi_label":
        if (old := getattr(built, fixed)) != (new := getattr(wanted, fixed)):
            raise InputError(
                f"{path} was exported with {fixed} {old}. Export it again for {new}."
                if path
                else f"The detector was made with {fixed} {old}. Make another for {new}."
            )
    return engine
