"""The formats that a model is exported to. A new one is a row here, a writer and an opener.

They are named, not imported: most need TensorFlow, and `--help` or a `.tflite` must not load it.
"""

import zipfile
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from keras_yolov3.architecture.spec import FILTER_FIELDS

SPEC_FILE = "keras_yolov3.json"
"""What the spec is called inside a `.tflite`, an `.onnx` and a SavedModel's `assets.extra`."""
LABELS_FILE = "labels.txt"
ONNX_PRODUCER = "keras-yolov3"


class Format(NamedTuple):
    suffix: str | None
    """That of the one file that it is. None if it is written into a folder."""
    writer: str
    """A module of `deploy`, with `targets(out)` and `write(job, output, targets)`."""
    engine: str | None
    """What opens it in `inference.engines`. None if it loads as a Keras model."""
    options: tuple[str, ...]
    """Those of `export`'s that it can honour, beside `size` and `resize`."""
    engine_options: tuple[str, ...] = ()
    """Those of `Detector`'s that its engine takes."""
    quantizations: tuple[str, ...] = ()

    def writer_module(self) -> Any:
        return resolve_name(f"keras_yolov3.deploy.{self.writer}")

    def opener(self) -> Any:
        return resolve_name(f"keras_yolov3.inference.engines.{self.engine}")


FORMATS = {
    "savedmodel": Format(None, "saved_model", "graphs:SavedModelEngine", FILTER_FIELDS),
    "tflite": Format(
        ".tflite",
        "tflite",
        "litert:LiteRTEngine",
        (*FILTER_FIELDS, "quantize", "raw"),
        ("threads",),
        ("float16", "dynamic", "int8"),
    ),
    "onnx": Format(
        ".onnx",
        "onnx",
        "onnx:open_onnx",
        (*FILTER_FIELDS, "quantize"),
        ("threads", "precision"),
        ("int8",),
    ),
    "darknet": Format(None, "darknet", None, ()),
}


def exported_format(path: Path) -> Format | None:
    """The format of an export that has an engine of its own: a folder, or a file by its suffix."""
    suffix = None if path.is_dir() else path.suffix.lower()
    return next((kind for kind in FORMATS.values() if kind.engine and kind.suffix == suffix), None)


def is_export(path: Path) -> bool:
    """Whether a file is an `.onnx` from this package, or a `.tflite` to which nothing was added."""
    with suppress(OSError, zipfile.BadZipFile):
        if path.suffix.lower() == ".onnx":
            with path.open("rb") as file:  # the producer's name follows the version, of four bytes
                return file.read(32)[4:].startswith(ONNX_PRODUCER.encode())
        if path.suffix.lower() == ".tflite":
            with zipfile.ZipFile(path) as archive:
                return set(archive.namelist()) == {LABELS_FILE, SPEC_FILE}
    return False


def format_by_suffix(path: Path) -> str | None:
    return next((name for name, f in FORMATS.items() if f.suffix == path.suffix.lower()), None)
