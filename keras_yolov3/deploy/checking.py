"""Every export is reloaded in its own runtime and compared with its source before it is kept."""

import timeit
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_yolov3.data.checks import spread
from keras_yolov3.data.dataset import Split
from keras_yolov3.data.shapes import draw_shapes
from keras_yolov3.deploy.agreement import TOLERANCES, Agreement, agreement, head_difference
from keras_yolov3.deploy.heads import read_heads
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.images import Photo, encode_photo, read_input
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.engine import Engine, Rows
from keras_yolov3.inference.graphs import SavedModelEngine, keras_engine, unpadded
from keras_yolov3.inference.litert import LiteRTEngine
from keras_yolov3.inference.opening import open_engine
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.suppression import detect_batch
from keras_yolov3.spec import FILTER_FIELDS, Spec

_PROBES = 8
_MAX_AP_LOSS = 0.05


@dataclass(frozen=True)
class ExportReport:
    path: Path
    megabytes: float
    milliseconds: float
    """For one image at the input's size, on this machine."""
    agreement: Agreement
    ap_before: float | None = None
    ap_after: float | None = None

    def __str__(self) -> str:
        lines = [f"{self.path}: {self.megabytes:.1f} MB, {self.milliseconds:.1f} ms an image"]
        lines.append(f"  {self.agreement}")
        if self.ap_before is not None:
            lines.append(f"  AP {self.ap_before:.4f} before, {self.ap_after:.4f} after")
        return "\n".join(lines)


class Checker:
    """Compares files with one source model, on a few `probes` and by AP on `scored`.

    All of it runs on the CPU: a GPU's TF32 keeps ten bits, and would fail a sound file.
    """

    def __init__(
        self, model: YOLOv3, spec: Spec, probes: Split | None, scored: Split | None
    ) -> None:
        self.model, self.spec, self.scored = model, spec, scored
        photos: list[Photo]
        if probes is None:
            photos = [
                draw_shapes(np.random.default_rng(i), spec.size).pixels for i in range(_PROBES)
            ]
        else:
            photos = [sample.photo for sample in spread(probes, _PROBES)]
        self.inputs = [read_input(photo, spec.size, spec.resize)[0] for photo in photos]
        with tf.device("CPU"):
            source = keras_engine(model, spec)
            self.expected = source(self.inputs)
            self.ap_before = self._ap(source)

    def measure(self, path: Path, quantize: str | None, raw: bool) -> ExportReport:
        # Darknet's files do not record these.
        filters = {name: getattr(self.spec, name) for name in FILTER_FIELDS}
        with tf.device("CPU"):
            engine = _RawEngine(path, self.model) if raw else open_engine(path, **filters)
            alike = agreement(self.expected, self._detect(engine), self.spec, TOLERANCES[quantize])
            if not alike.is_telling:
                heads = (read_heads(model, self.inputs) for model in (self.model, path))
                alike = replace(alike, logits=head_difference(*heads))
            seconds = min(timeit.repeat(lambda: engine(self.inputs[:1]), number=1, repeat=3))
            ap_after = self._ap(engine)
        size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
        return ExportReport(path, size / 1e6, seconds * 1e3, alike, self.ap_before, ap_after)

    def _detect(self, engine: Engine) -> list[Rows]:
        if isinstance(engine, SavedModelEngine):
            encoded = tf.constant([encode_photo(pixels, "PNG") for pixels in self.inputs])
            return unpadded(engine.loaded.signatures["serving_default"](image_bytes=encoded))
        return engine(self.inputs)

    def _ap(self, engine: Engine) -> float | None:
        if self.scored is None:
            return None
        return evaluate(Detector(engine, self.spec.score), self.scored).ap


def require_agreement(report: ExportReport, quantize: str | None) -> None:
    if not report.agreement.holds(TOLERANCES[quantize]):
        fault = str(report.agreement)
    elif ap_lost(report) > _MAX_AP_LOSS:
        fault = f"AP falls from {report.ap_before:.3f} to {report.ap_after:.3f}"
    else:
        return
    hint = " Try --quantize float16." if quantize in ("dynamic", "int8") else ""
    raise InputError(f"The export failed its check and was not kept: {fault}.{hint}")


def ap_lost(report: ExportReport) -> float:
    return (report.ap_before or 0.0) - (report.ap_after or 0.0)


class _RawEngine(LiteRTEngine):
    """Finishes what a file that stops at the heads leaves undone."""

    def __init__(self, path: Path, model: YOLOv3) -> None:
        super().__init__(path)
        self.heads = model.heads

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[Rows]:
        outputs = [np.stack(head) for head in zip(*map(self.outputs, inputs), strict=True)]
        for i, details in enumerate(self.interpreter.get_output_details()):
            scale, zero = details["quantization"]
            outputs[i] = (outputs[i].astype(np.float32) - zero) * (scale or 1)
        return unpadded(detect_batch(outputs, self.heads, self.spec)._asdict())
