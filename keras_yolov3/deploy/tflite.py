"""The writer of `.tflite` files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from keras_yolov3.acceleration.folding import Network
from keras_yolov3.deploy.checking import ExportReport
from keras_yolov3.deploy.job import Job
from keras_yolov3.deploy.precisions import write_in_precision
from keras_yolov3.deploy.tflite_graph import convert, head_name
from keras_yolov3.deploy.tflite_metadata import write_tflite
from keras_yolov3.files.output import Output
from keras_yolov3.inference.engines.engine import RawDetections, unpadded
from keras_yolov3.inference.engines.litert import LiteRTEngine
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.suppression import detect_batch


def targets(out: Path) -> list[Path]:
    return [out]


def write(job: Job, output: Output, paths: list[Path]) -> ExportReport:
    with output.file(paths[0]) as draft:
        return write_in_precision(job, draft, _write)


def _write(job: Job, network: Network, path: Path) -> ExportReport:
    converted = convert(network, job.model.heads, job.spec, job.quantize, job.raw)
    write_tflite(converted, job.spec, path, job.raw)
    engine = _RawEngine(path, job.model) if job.raw else LiteRTEngine(path)
    return job.checker.measure(path, engine, partial(_read_heads, path), job.quantize)


def _read_heads(path: Path, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    interpreter = Interpreter(
        str(path),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    tensors = {tensor["name"]: tensor for tensor in interpreter.get_tensor_details()}
    heads = [tensors[head_name(i)] for i in range(len(tensors)) if head_name(i) in tensors]
    found = []
    for pixels in inputs:
        interpreter.set_tensor(tensors["image"]["index"], pixels[None])
        interpreter.invoke()
        found.append([_dequantized(interpreter.get_tensor(head["index"]), head) for head in heads])
    return [np.concatenate(head) for head in zip(*found, strict=True)]


def _dequantized(values: np.ndarray, details: dict) -> np.ndarray:
    scale, zero = details["quantization"]
    return (values.astype(np.float32) - zero) * (scale or 1)


class _RawEngine(LiteRTEngine):
    """Finishes what a file that stops at the heads leaves undone."""

    def __init__(self, path: Path, model: YOLOv3) -> None:
        super().__init__(path, raw=True)
        self.heads = model.heads

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        outputs = map(np.stack, zip(*map(self.outputs, inputs), strict=True))
        heads = list(map(_dequantized, outputs, self.interpreter.get_output_details()))
        return unpadded(*detect_batch(heads, self.heads, self.spec))
