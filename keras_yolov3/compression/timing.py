"""How long a network takes on this machine, as a float32 `.tflite`."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.folding import run_folded
from keras_yolov3.deploy.tflite_graph import convert
from keras_yolov3.deploy.tflite_metadata import write_tflite
from keras_yolov3.inference.engines.engine import milliseconds
from keras_yolov3.inference.engines.litert import LiteRTEngine
from keras_yolov3.model import YOLOv3

_SECONDS = 1.0
"""A shorter timing often falls wholly within a busy spell, and then steers the search wrongly."""


def time_network(model: YOLOv3) -> float:
    """Milliseconds an image. Every kernel is filled with one number, which takes as long to run,
    and which the converter does not copy forty times as it does real weights."""

    def network(pixels: tf.Tensor) -> list[tf.Tensor]:
        weights = {
            i: (tf.constant(1e-3 / math.prod(shape[:3]), shape=shape), tf.fill(shape[3:], -9.0))
            for i, shape in model.plan.kernel_shapes().items()
        }
        return run_folded(model.plan, weights, pixels[..., : model.plan.channels])

    with TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        write_tflite(
            convert(network, model.heads, model.spec, None, False), model.spec, path, False
        )
        return time_file(path, np.zeros((*model.size, 3), np.uint8))


def time_file(path: Path, pixels: np.ndarray) -> float:
    return milliseconds(LiteRTEngine(path), [pixels], _SECONDS)
