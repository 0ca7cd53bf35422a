"""Chooses the runtime for a model. Only the one that is needed is imported."""

import os
from typing import TYPE_CHECKING, Any

from keras_yolov3.errors import InputError
from keras_yolov3.geometry.resize import Size, parse_size
from keras_yolov3.inference.engine import Engine
from keras_yolov3.loading import check_no_darknet_files, load_model, model_path
from keras_yolov3.reading import Location

if TYPE_CHECKING:
    from keras_yolov3.model import YOLOv3


def open_engine(
    model: "Location | YOLOv3 | Engine",
    *,
    cfg: Location | None = None,
    names: Location | None = None,
    threads: int | None = None,
    size: int | str | Size | None = None,
    **settings: Any,
) -> Engine:
    """`size` and the `Spec` fields in `settings` override the model's own, unless they are None."""
    if isinstance(model, Engine):
        return _narrowed(model, "The engine", size, settings)
    path = model_path(model) if isinstance(model, str | os.PathLike) else None
    engine: Engine
    if path and path.suffix.lower() == ".tflite":
        from keras_yolov3.inference.litert import LiteRTEngine

        engine = LiteRTEngine(path, threads)
        if engine.is_raw:
            raise InputError(f"{path} gives raw heads, not detections. Export it without --raw.")
    elif path and path.is_dir():
        from keras_yolov3.inference.graphs import SavedModelEngine

        engine = SavedModelEngine(path)
    else:
        loaded = load_model(path or model, cfg=cfg, names=names)
        from keras_yolov3.inference.graphs import keras_engine

        size = None if size is None else parse_size(size, loaded.plan.stride)
        spec = loaded.spec.changed(size=size, **settings)
        return keras_engine(loaded, spec)

    check_no_darknet_files(path, cfg, names)
    return _narrowed(engine, path, size, settings)


def _narrowed(
    engine: Engine, name: object, size: int | str | Size | None, settings: dict
) -> Engine:
    """A finished graph can be given a higher score or another resize mode, and nothing else."""
    built = engine.spec
    wanted = built.changed(size=None if size is None else parse_size(size), **settings)
    for fixed in "size", "iou", "max_detections", "multi_label":
        if getattr(wanted, fixed) != getattr(built, fixed):
            raise InputError(
                f"{name} was exported with {fixed} {getattr(built, fixed)}. "
                f"Export it again for {getattr(wanted, fixed)}."
            )
    engine.spec = wanted.changed(score=max(wanted.score, built.score))
    return engine
