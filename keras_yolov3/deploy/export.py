"""`export`: a model as files for a server, a phone or Darknet, checked before they appear."""

import logging
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import tensorflow as tf

from keras_yolov3.darknet.exporting import DARKNET_FILES, write_darknet
from keras_yolov3.data.checks import spread, with_images
from keras_yolov3.data.dataset import Dataset, Split
from keras_yolov3.data.loading import as_dataset
from keras_yolov3.deploy.checking import Checker, ExportReport, ap_lost, require_agreement
from keras_yolov3.deploy.int8 import CALIBRATION_PHOTOS, Int8Network
from keras_yolov3.deploy.saved_model import write_saved_model
from keras_yolov3.deploy.tflite import Quantization, convert
from keras_yolov3.deploy.tflite_metadata import write_tflite
from keras_yolov3.errors import InputError, check_choice
from keras_yolov3.files.output import Output
from keras_yolov3.geometry.resize import ResizeMode, Size, parse_size
from keras_yolov3.hardware import require_tensorflow
from keras_yolov3.images import read_input
from keras_yolov3.inference.graphs import versions
from keras_yolov3.inference.litert import is_export
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.folding import frozen, run_folded
from keras_yolov3.reading import Location
from keras_yolov3.spec import FILTER_FIELDS

log = logging.getLogger(__name__)

Format = Literal["savedmodel", "tflite", "darknet"]

_INT8_BUDGET = 0.01
"""The AP that int8 may cost before its most sensitive layers are left in float."""
_FLOAT_SHARES = (0.0, 0.1, 0.25, 0.5)
_SCORED_PHOTOS = 500


def export(
    model: Location | YOLOv3,
    out: Location,
    format: Format | None = None,
    *,
    size: int | str | Size | None = None,
    resize: ResizeMode | None = None,
    score: float | None = None,
    iou: float | None = None,
    max_detections: int | None = None,
    multi_label: bool | None = None,
    quantize: Quantization | None = None,
    raw: bool = False,
    data: Dataset | Location | None = None,
    probes: Split | None = None,
    overwrite: bool = False,
    cfg: Location | None = None,
    names: Location | None = None,
) -> ExportReport:
    """Write a model, reload it in its runtime, and keep it only if it agrees with the source.

    Args:
        out: The `.tflite` file; a SavedModel's base folder, which gets the next version; or the
            folder for Darknet's files.
        format: It may be left out for a `.tflite` file.
        size, resize, score, iou, max_detections, multi_label: Override the model's own.
        quantize: For TFLite. `int8` needs `data`.
        raw: For TFLite: stop at the heads. With `int8` the graph is then all integer.
        data: Its `train` split calibrates int8, and AP is measured on `val` before and after.
        probes: Photos to compare detections on. The default is `data`'s, or drawn ones.
        cfg, names: For Darknet weights, as in `load_model`.
    """
    out = Path(out)
    format = format or ("tflite" if out.suffix.lower() == ".tflite" else None)
    _check_request(out, format, quantize, raw, data is not None)
    filters = dict(zip(FILTER_FIELDS, (score, iou, max_detections, multi_label), strict=True))
    if format == "darknet" and any(value is not None for value in filters.values()):
        raise InputError(
            "Darknet's files cannot record --score, --iou, --max-detections or --multi-label."
        )
    require_tensorflow("export")
    inputs = [cfg, names, model_path(model) if isinstance(model, str | os.PathLike) else None]
    folder, only = (out.parent, out.name) if format == "tflite" else (out, "")
    with Output(folder, overwrite, inputs, is_export, only) as output:
        paths = _targets(out, format)
        output.check(paths)
        model = load_model(model, cfg=cfg, names=names)
        size = None if size is None else parse_size(size, model.plan.stride)
        spec = model.spec.changed(size=size, resize=resize, **filters)
        splits = list(with_images(as_dataset(data)).splits.values()) if data is not None else []
        checker = Checker(model, spec, probes or next(iter(splits), None), _scored(splits, model))

        with output.files() if format == "darknet" else output.file(paths[0]) as draft:
            if format == "darknet":
                report = checker.measure(write_darknet(model, spec, draft), None, False)
            elif format == "savedmodel":
                try:
                    write_saved_model(model, spec, draft)
                except tf.errors.OpError as error:
                    cause = error.message.rsplit("; ")[-1]
                    raise OSError(f"Could not write {paths[0]}: {cause}") from None
                report = checker.measure(draft, None, False)
            elif quantize == "int8":
                report = _write_int8(checker, splits[0], draft, raw)
            else:
                network = partial(run_folded, model.plan, frozen(model))
                write_tflite(convert(network, model.heads, spec, quantize, raw), spec, draft, raw)
                report = checker.measure(draft, quantize, raw)
            require_agreement(report, quantize)
    return replace(report, path=paths[0])


def _targets(out: Path, format: Format | None) -> list[Path]:
    """What an export writes, with the model itself first."""
    if format == "darknet":
        return [out / name for name in DARKNET_FILES]
    return [out if format == "tflite" else out / str(max(versions(out), default=0) + 1)]


def _check_request(
    out: Path, format: str | None, quantize: str | None, raw: bool, has_data: bool
) -> None:
    check_choice("format", format, get_args(Format))
    if quantize:
        check_choice("quantization", quantize, get_args(Quantization))
    if quantize == "int8" and not has_data:
        raise InputError("int8 is calibrated on your photos. Name a dataset with --data.")
    if format == "tflite":
        if out.suffix.lower() != ".tflite" or out.is_dir():
            raise InputError(f"Expected a file name that ends in .tflite, got {out}.")
    elif quantize or raw:
        raise InputError(f"--quantize and --raw apply to tflite, not to {format}.")


def _scored(splits: list[Split], model: YOLOv3) -> Split | None:
    """The photos to measure AP on. Never `test`: the result steers int8."""
    for split in splits:
        if split.name == "val" and split.box_count:
            try:
                return replace(split, samples=spread(split, _SCORED_PHOTOS)).relabelled(
                    model.class_names
                )
            except InputError as mismatch:  # the photos still serve for calibration
                log.warning("AP is not measured. %s", mismatch)
    return None


def _write_int8(checker: Checker, calibration: Split, path: Path, raw: bool) -> ExportReport:
    model, spec = checker.model, checker.spec
    samples = spread(calibration, CALIBRATION_PHOTOS)
    network = Int8Network(
        model, [read_input(s.photo, spec.size, spec.resize)[0] for s in samples], raw
    )
    for share in _FLOAT_SHARES[: 1 if raw else None]:
        if share:
            count = network.spare_most_sensitive(share)
            log.info("Trying again with the %d most sensitive convolutions in float.", count)
        write_tflite(convert(network, model.heads, spec, "int8", raw), spec, path, raw)
        report = checker.measure(path, "int8", raw)
        if ap_lost(report) <= _INT8_BUDGET:
            break
        log.info("int8 costs %.1f points of AP.", 100 * ap_lost(report))
    return report
