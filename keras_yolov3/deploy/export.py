"""`export`: a model as files for a server, a phone or Darknet, checked before they appear."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import tensorflow as tf

from keras_yolov3.acceleration.hardware import require_tensorflow
from keras_yolov3.architecture.spec import FILTER_FIELDS
from keras_yolov3.datasets.checks import sample_evenly, with_images
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.load import Data, as_dataset
from keras_yolov3.deploy.checking import Checker, ExportReport
from keras_yolov3.deploy.job import Job, Quantization
from keras_yolov3.errors import InputError, check_choice, refuse
from keras_yolov3.evaluation.scoring import shared_classes
from keras_yolov3.files.output import Output
from keras_yolov3.files.text import Location
from keras_yolov3.formats import FORMATS, Format, format_by_suffix, is_export
from keras_yolov3.geometry.resize import ResizeMode, Size, parse_size
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.pipeline.elements import BoxFormat
from keras_yolov3.pipeline.streams import stream_split

log = logging.getLogger(__name__)

Photos: TypeAlias = Data | Split | tf.data.Dataset

_SCORED_PHOTOS = 500


def export(
    model: Location | YOLOv3,
    out: Location,
    format: str | None = None,
    *,
    size: int | str | Size | None = None,
    resize: ResizeMode | None = None,
    score: float | None = None,
    threshold: float | None = None,
    iou: float | None = None,
    max_detections: int | None = None,
    multi_label: bool | None = None,
    quantize: Quantization | None = None,
    raw: bool = False,
    data: Photos | None = None,
    bounding_box_format: BoxFormat | None = None,
    probes: Split | None = None,
    overwrite: bool = False,
    cfg: Location | None = None,
    names: Location | None = None,
) -> ExportReport:
    """Write a model, reload it in its runtime, and keep it only if it agrees with the source.

    Args:
        out: The `.tflite` or `.onnx` file; a SavedModel's base folder, which gets the next version;
            or the folder for Darknet's files.
        format: `savedmodel`, `tflite`, `onnx` or `darknet`. A file's suffix is enough.
        size, resize, score, iou, max_detections, multi_label: Override the model's own.
        threshold: Likewise: the score over which the file's users are to report a detection.
        quantize: For TFLite, or `int8` for ONNX. `int8` needs `data`.
        raw: For TFLite: stop at the heads. With `int8` the graph is then all integer.
        data: Its `train` split calibrates int8, and AP is measured on `val` before and after. One
            split, or the first 500 of your own elements, serves for both.
        bounding_box_format: That of your own boxes, as in `make_pipeline`.
        probes: Photos to compare detections on. The default is `data`'s, or drawn ones.
        overwrite: Replace an earlier export.
        cfg, names: For Darknet weights, as in `load_model`.

    Returns:
        The export's `path`, size, speed, and agreement with its source. It prints as a summary.

    Raises:
        InputError: If the export disagrees with its source, or a file is in the way.

    Example:
        >>> report = yolo.export("run/model.keras", "small.tflite", quantize="float16")
    """
    out = Path(out)
    filters = dict(zip(FILTER_FIELDS, (score, iou, max_detections, multi_label), strict=True))
    kind = _format(out, format, filters | {"quantize": quantize, "raw": raw or None})
    if quantize:
        check_choice("quantization", quantize, kind.quantizations)
    if quantize == "int8" and data is None:
        raise InputError("int8 is calibrated on your photos. Name a dataset with --data.")
    require_tensorflow("export")

    inputs = [cfg, names]
    if isinstance(model, str | os.PathLike):
        inputs.append(model := model_path(model))
    folder, only = (out.parent, out.name) if kind.suffix else (out, "")
    with Output(folder, overwrite, inputs, is_export, only) as output:
        writer = kind.writer_module()
        output.check(targets := writer.targets(out))
        model = load_model(model, cfg=cfg, names=names)
        size = None if size is None else parse_size(size, model.plan.stride)
        spec = model.spec.changed(size=size, resize=resize, threshold=threshold, **filters)
        calibration, scored = _splits(data, bounding_box_format, model)
        checker = Checker(model, spec, probes or calibration, _scored(scored, model))
        job = Job(model, spec, checker, quantize, raw, calibration)
        return replace(writer.write(job, output, targets), path=targets[0])


def _format(out: Path, name: str | None, options: dict[str, object]) -> Format:
    """The format that is named, or that `out` shows, if it can honour the options."""
    check_choice("format", name := name or format_by_suffix(out), FORMATS)
    kind = FORMATS[str(name)]
    if kind.suffix and (out.suffix.lower() != kind.suffix or out.is_dir()):
        raise InputError(f"Expected a file name that ends in {kind.suffix}, got {out}.")
    foreign = {key: value for key, value in options.items() if key not in kind.options}
    refuse(f"the {name} format has no room for it", **foreign)
    return kind


def _splits(
    data: Photos | None, box_format: BoxFormat | None, model: YOLOv3
) -> tuple[Split | None, Split | None]:
    """Photos to calibrate on, and to score. A dataset is scored on `val`, as that steers int8."""
    if isinstance(data, tf.data.Dataset):
        split = stream_split(data, box_format, model.class_names, _SCORED_PHOTOS)
        return split, split
    refuse("it describes your own tf.data.Dataset", bounding_box_format=box_format)
    if data is None or isinstance(data, Split):
        return data, data
    splits = with_images(as_dataset(data)).splits
    return next(iter(splits.values())), splits.get("val")


def _scored(split: Split | None, model: YOLOv3) -> Split | None:
    if not (split and split.box_count):
        return None
    try:
        sample = replace(split, samples=sample_evenly(split, _SCORED_PHOTOS))
        return shared_classes(sample, model.class_names)[0]
    except InputError as mismatch:  # the photos still serve for calibration
        log.warning("AP is not measured. %s", mismatch)
        return None
