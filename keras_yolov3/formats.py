"""The formats that a model is exported to. A new one is a row here, a writer and an opener.

They are named, not imported: most need TensorFlow, and `--help` or a `.tflite` must not load it.
"""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from keras_yolov3.architecture.spec import FILTER_FIELDS


class Format(NamedTuple):
    suffix: str | None
    """That of the one file that it is. None if it is written into a folder."""
    writer: str
    """A module of `deploy`, with `targets(out)` and `write(job, output, targets)`."""
    engine: str | None
    """The class in `inference.engines` that runs it. None if it loads as a Keras model."""
    options: tuple[str, ...]
    """Those of `export`'s that it can honour, beside `size` and `resize`."""
    threads: bool = False
    """Whether its engine takes a number of threads."""

    def writer_module(self) -> Any:
        return resolve_name(f"keras_yolov3.deploy.{self.writer}")

    def engine_class(self) -> Any:
        return resolve_name(f"keras_yolov3.inference.engines.{self.engine}")


FORMATS = {
    "savedmodel": Format(None, "saved_model", "graphs:SavedModelEngine", FILTER_FIELDS),
    "tflite": Format(
        ".tflite", "tflite", "litert:LiteRTEngine", (*FILTER_FIELDS, "quantize", "raw"), True
    ),
    "darknet": Format(None, "darknet", None, ()),
}


def exported_format(path: Path) -> Format | None:
    """The format of an export that has an engine of its own: a folder, or a file by its suffix."""
    suffix = None if path.is_dir() else path.suffix.lower()
    return next((kind for kind in FORMATS.values() if kind.engine and kind.suffix == suffix), None)


def format_by_suffix(path: Path) -> str | None:
    return next((name for name, f in FORMATS.items() if f.suffix == path.suffix.lower()), None)
