"""Runs a `.tflite` file on LiteRT, without TensorFlow."""

import threading
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_yolov3.acceleration.hardware import cores
from keras_yolov3.errors import InputError
from keras_yolov3.formats import SPEC_FILE
from keras_yolov3.geometry.resize import Size
from keras_yolov3.inference.engines.engine import RawDetections, read_spec

OUTPUT_NAMES = ("location", "category", "score", "number of detections")


class LiteRTEngine:
    batch_size = 1

    def __init__(self, path: Path, threads: int | None = None, raw: bool = False) -> None:
        try:
            with zipfile.ZipFile(path) as archive:
                self.spec = read_spec(archive.read(SPEC_FILE), path)
        except (zipfile.BadZipFile, KeyError):
            raise InputError(f"{path} is cut off, or is not a .tflite from this package.") from None
        try:
            self.interpreter = Interpreter(str(path), num_threads=threads or cores())
            self.interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
        self._input = self.interpreter.get_input_details()[0]["index"]
        self._outputs = self.interpreter.get_output_details()
        self._lock = threading.Lock()
        if not raw and tuple(output["name"] for output in self._outputs) != OUTPUT_NAMES:
            raise InputError(f"{path} gives raw heads, not detections. Export it without --raw.")

    def outputs(self, pixels: np.ndarray) -> list[np.ndarray]:
        """The file's outputs for one image, without their batch axis."""
        with self._lock:
            self.interpreter.set_tensor(self._input, pixels[None])
            self.interpreter.invoke()
            return [self.interpreter.get_tensor(output["index"])[0] for output in self._outputs]

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        return [to_rows(self.outputs(pixels), self.spec.size) for pixels in inputs]


def to_rows(outputs: Sequence[np.ndarray], size: Size) -> RawDetections:
    """One image's four outputs as detections in the pixels of an input of that size."""
    location, category, score, count = outputs
    n = int(count.item())
    boxes = location.reshape(-1, 4)[:n, [1, 0, 3, 2]] * np.array(size[::-1] * 2, np.float32)
    return boxes, score[:n], category[:n].astype(np.int32)
