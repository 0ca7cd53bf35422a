"""Every export is reloaded in its own runtime and compared with its source before it is kept."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.folding import fold, run_folded
from keras_yolov3.architecture.spec import Spec
from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.shapes import draw_shapes
from keras_yolov3.deploy.agreement import TOLERANCES, Agreement, agreement, head_difference
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.files.images import Photo, read_input
from keras_yolov3.files.output import megabytes
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.engines.engine import Engine, RawDetections, milliseconds
from keras_yolov3.inference.engines.graphs import keras_engine
from keras_yolov3.model import YOLOv3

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
    quantize: str | None = None
    float_milliseconds: float | None = None
    """For int8: what the same format takes in float32."""

    @property
    def ap_lost(self) -> float:
        return (self.ap_before or 0.0) - (self.ap_after or 0.0)

    def required(self) -> "ExportReport":
        """This report, or an error if the export is not to be kept."""
        if not self.agreement.holds(TOLERANCES[self.quantize]):
            fault = str(self.agreement)
        elif self.ap_lost > _MAX_AP_LOSS:
            fault = f"AP falls from {self.ap_before:.3f} to {self.ap_after:.3f}"
        else:
            return self
        rounded = self.quantize in ("dynamic", "int8") and self.path.suffix == ".tflite"
        hint = " Try --quantize float16." if rounded else ""
        raise InputError(f"The export failed its check and was not kept: {fault}.{hint}")

    def __str__(self) -> str:
        lines = [f"{self.path}: {self.megabytes:.1f} MB, {self.milliseconds:.1f} ms an image"]
        lines.append(f"  {self.agreement}")
        if self.ap_before is not None:
            lines.append(f"  AP {self.ap_before:.4f} before, {self.ap_after:.4f} after")
        if self.float_milliseconds and self.float_milliseconds < self.milliseconds:
            lines.append(
                f"  On this machine int8 is slower than float32: without --quantize, the "
                f"{self.path.suffix} takes {self.float_milliseconds:.1f} ms."
            )
            if self.path.suffix == ".tflite":
                lines.append("  On x86, an int8 .onnx in OpenVINO may be faster than both.")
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
            photos = [draw_shapes(np.random.default_rng(i), spec.size)[0] for i in range(_PROBES)]
        else:
            photos = [sample.photo for sample in sample_evenly(probes, _PROBES)]
        photos *= 1 if photos[1:] else 2  # see `batch_of_one_is_slow`
        self.inputs = [read_input(photo, spec.size, spec.resize)[0] for photo in photos]
        with tf.device("CPU"):
            source = keras_engine(model, spec)
            self.expected = source(self.inputs)
            self.ap_before = self.ap(source) if scored else None

    def unscored(self) -> "Checker":
        """The same, without the time that AP takes."""
        other = copy.copy(self)
        other.scored = other.ap_before = None
        return other

    def measure(
        self,
        path: Path,
        engine: Engine,
        heads: Callable[[Sequence[np.ndarray]], list[np.ndarray]],
        quantize: str | None = None,
        detect: Callable[[Sequence[np.ndarray]], list[RawDetections]] | None = None,
    ) -> ExportReport:
        """Compare an export, reloaded as `engine`, with the source.

        Args:
            heads: Gives its raw heads, which are needed only if little is detected.
            detect: The way in that its users take, if that is not the engine's.
        """
        with tf.device("CPU"):
            found = (detect or engine)(self.inputs)
            alike = agreement(self.expected, found, self.spec, TOLERANCES[quantize])
            if not alike.is_telling:
                pair = model_heads(self.model, self.inputs), heads(self.inputs)
                alike = replace(alike, logits=head_difference(*pair))
            taken = milliseconds(engine, self.inputs[:1])
            aps = self.ap_before, self.ap(engine) if self.scored else None
        return ExportReport(path, megabytes(path), taken, alike, *aps, quantize)

    def ap(self, engine: Engine) -> float:
        assert self.scored, "there are labelled photos"
        return evaluate(Detector(engine, self.spec.score), self.scored).ap


def model_heads(model: YOLOv3, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each head's logits, in float32 whatever the model trains in."""
    return [head.numpy() for head in run_folded(model.plan, fold(model), np.stack(inputs))]
