"""Runs an `.onnx` file without TensorFlow: on OpenVINO if it is installed, or on ONNX Runtime."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from keras_yolov3.acceleration.hardware import cores
from keras_yolov3.errors import InputError
from keras_yolov3.formats import SPEC_FILE, is_export
from keras_yolov3.inference.engines.engine import (
    PADDED_OUTPUTS,
    Engine,
    Precision,
    RawDetections,
    read_spec,
    unpadded,
)
from keras_yolov3.inference.engines.openvino import OpenVINOEngine


def open_onnx(path: Path, threads: int | None = None, precision: Precision | None = None) -> Engine:
    if not is_export(path):
        raise InputError(f"{path} is not an .onnx file from this package.")
    if find_spec("openvino"):
        return OpenVINOEngine(path, threads, precision)
    if precision == "bfloat16":
        raise InputError("bfloat16 needs OpenVINO. Run: pip install openvino")
    return OnnxRuntimeEngine(path, threads)


class OnnxRuntimeEngine:
    batch_size = 1

    def __init__(self, path: Path, threads: int | None = None) -> None:
        try:
            self.session = onnx_session(path, threads)
        except ImportError:
            raise
        except Exception as error:  # its own errors share no base
            raise InputError(f"{path} is cut off or damaged: {error}") from None
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.spec = read_spec(metadata.get(SPEC_FILE, ""), path)

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        outputs = (self.session.run(PADDED_OUTPUTS, {"image": pixels[None]}) for pixels in inputs)
        return [found for output in outputs for found in unpadded(*output)]


def onnx_session(model: Path | bytes, threads: int | None = None) -> Any:
    """An ONNX Runtime session on the CPU, which reports to nobody."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # the call below comes too late for some
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or cores(), 4
    # Idle threads would spin on the cores that decode the next photos.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
