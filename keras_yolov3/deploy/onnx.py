"""The writer of `.onnx` files."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf

from keras_yolov3.acceleration.folding import Network, folded_arrays, run_folded
from keras_yolov3.deploy.checking import ExportReport
from keras_yolov3.deploy.job import Job
from keras_yolov3.deploy.onnx_graph import OnnxInt8Network, convert
from keras_yolov3.deploy.precisions import write_in_precision
from keras_yolov3.deploy.tflite_graph import head_name
from keras_yolov3.files.output import Output
from keras_yolov3.inference.engines.graphs import network_engine
from keras_yolov3.inference.engines.onnx import onnx_session, open_onnx
from keras_yolov3.inference.engines.openvino import PRECISION_KEY

log = logging.getLogger(__name__)

_BFLOAT16_BUDGET = 0.005
"""The AP that running a float32 file in bfloat16 may cost."""


def targets(out: Path) -> list[Path]:
    return [out]


def write(job: Job, output: Output, paths: list[Path]) -> ExportReport:
    with output.file(paths[0]) as draft:
        return write_in_precision(job, draft, _write, OnnxInt8Network)


def _write(job: Job, network: Network, path: Path) -> ExportReport:
    model = convert(network, job.model.heads, job.spec, job.quantize == "int8")
    if not job.quantize and _bears_bfloat16(job):
        model.metadata_props.add(key=PRECISION_KEY, value="bfloat16")
    path.write_bytes(model.SerializeToString())
    heads = partial(_read_heads, path, len(job.model.heads))
    return job.checker.measure(path, open_onnx(path, precision="float32"), heads, job.quantize)


def _bears_bfloat16(job: Job) -> bool:
    """Whether AP was measured to hold. The rounding is imitated, so that any machine can tell."""
    if job.checker.ap_before is None:
        return False

    def rounded(x: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.cast(x, tf.bfloat16), tf.float32)

    weights = {i: (rounded(k).numpy(), bias) for i, (k, bias) in folded_arrays(job.model).items()}
    network = partial(run_folded, job.model.plan, weights, tap=lambda _, x: rounded(x))
    lost = job.checker.ap_before - job.checker.ap(
        network_engine(network, job.model.heads, job.spec)
    )
    verdict = "will" if (holds := lost <= _BFLOAT16_BUDGET) else "will not"
    log.info("bfloat16 changes AP by %+.4f, so Detector %s use it where it can.", -lost, verdict)
    return holds


def _read_heads(path: Path, count: int, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    model, names = onnx.load(path), [head_name(i) for i in range(count)]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnx_session(model.SerializeToString())
    found = [session.run(names, {"image": pixels[None]}) for pixels in inputs]
    return [np.concatenate(head) for head in zip(*found, strict=True)]
