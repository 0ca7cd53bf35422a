"""Runs an `.onnx` file on OpenVINO, on the CPU."""

import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keras_yolov3.acceleration.hardware import check_not_forked, cores
from keras_yolov3.errors import InputError
from keras_yolov3.formats import SPEC_FILE
from keras_yolov3.inference.engines.engine import Precision, RawDetections, read_spec, unpadded

PRECISION_KEY = "keras_yolov3.precision"
"""In a file's metadata: the lowest precision at which its AP was measured to hold."""

_ROUNDING = ["Multiply", "Subtract", "Convert", "Convert", "FakeQuantize"]
"""What OpenVINO reads a `QuantizeLinear` and its `DequantizeLinear` as, from the end."""


class OpenVINOEngine:
    """One image gets all cores. Of several, each gets its own, which is faster in sum."""

    def __init__(
        self, path: Path, threads: int | None = None, precision: Precision | None = None
    ) -> None:
        check_not_forked("OpenVINO")
        self._openvino = _quiet_openvino()
        self._core = self._openvino.Core()
        try:
            self._model = self._core.read_model(path)
            metadata = self._model.get_rt_info(["framework"]).value
        except RuntimeError:
            raise InputError(f"{path} is cut off or damaged.") from None
        self.spec = read_spec(metadata.get(SPEC_FILE, ""), path)
        _round_once(self._model)

        native = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        halved = native and (precision or metadata.get(PRECISION_KEY)) == "bfloat16"
        self._settings = {"INFERENCE_PRECISION_HINT": "bf16" if halved else "f32"}
        self._settings |= {"INFERENCE_NUM_THREADS": str(threads or cores())}
        self.batch_size = 4 * (threads or cores())
        self._lock = threading.Lock()

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        check_not_forked("OpenVINO")
        with self._lock:
            if len(inputs) == 1:
                return unpadded(*self._request.infer(inputs[0][None], share_inputs=True).values())
            found: dict[int, list] = {}
            self._queue.set_callback(lambda done, i: found.update({i: done.results.values()}))
            for i, pixels in enumerate(inputs):
                self._queue.start_async(pixels[None], i)
            self._queue.wait_all()
            return [unpadded(*found[i])[0] for i in range(len(inputs))]

    @cached_property
    def _request(self) -> Any:
        return self._compiled("LATENCY").create_infer_request()

    @cached_property
    def _queue(self) -> Any:
        return self._openvino.AsyncInferQueue(self._compiled("THROUGHPUT"))

    def _compiled(self, aim: str) -> Any:
        settings = self._settings | {"PERFORMANCE_HINT": aim}
        return self._core.compile_model(self._model, "CPU", settings)


def _quiet_openvino() -> Any:
    """Importing it sends a report, unless its telemetry package seems to be missing."""
    hidden = sys.modules.setdefault("openvino_telemetry", None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if hidden:
            del sys.modules["openvino_telemetry"]
    return openvino


def _round_once(model: Any) -> None:
    """Drop the int8 rounding in front of each leaky ReLU.

    ONNX Runtime needs it there, to convolve in integers. OpenVINO does both steps as one.
    """
    for activation in (op for op in model.get_ops() if op.get_type_name() == "PRelu"):
        value = activation.input_value(0)
        for kind in _ROUNDING:
            if kind == value.get_node().get_type_name():
                value = value.get_node().input_value(0)
            elif kind != "Subtract":  # which a zero point of 0 does without
                break
        else:
            activation.input(0).replace_source_output(value)
