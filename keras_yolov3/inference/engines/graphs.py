"""Runs a Keras model or a SavedModel as a TensorFlow graph."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.folding import (
    Folded,
    Network,
    as_constants,
    as_products,
    fold,
    run_folded,
)
from keras_yolov3.acceleration.hardware import (
    batch_of_one_is_slow,
    check_not_forked,
    cpu_only,
    require_tensorflow,
    uses_onednn,
)
from keras_yolov3.architecture.spec import Spec
from keras_yolov3.errors import InputError
from keras_yolov3.formats import SPEC_FILE
from keras_yolov3.geometry.grid import Head
from keras_yolov3.inference.engines.engine import RawDetections, read_spec, unpadded
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.suppression import detect_batch

PIXELS_SIGNATURE = "serving_pixels"


class GraphEngine:
    batch_size = 8

    def __init__(
        self, function: Callable[[tf.Tensor], Mapping[str, tf.Tensor]], spec: Spec
    ) -> None:
        self.function, self.spec = function, spec

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        check_not_forked()
        return unpadded(**self.function(tf.constant(np.stack(inputs))))


def keras_engine(model: YOLOv3, spec: Spec) -> GraphEngine:
    """With the weights that the model has now."""
    weights = _folded(model, spec)
    if cpu_only() and uses_onednn():  # which lays out a constant once, and a tensor at every call
        weights = as_constants(weights)
    return network_engine(partial(run_folded, model.plan, weights), model.heads, spec)


def network_engine(network: Network, heads: Sequence[Head], spec: Spec) -> GraphEngine:
    def detect(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        return detect_batch(network(pixels), heads, spec)._asdict()

    signature = tf.TensorSpec([None, *spec.size, 3], tf.uint8)
    return GraphEngine(tf.function(detect, autograph=False).get_concrete_function(signature), spec)


def live_engines(model: YOLOv3) -> Callable[[], GraphEngine]:
    """For a model in training. Each call folds its weights anew, for a graph that is built once."""
    spec = model.spec

    def detect(weights: Folded, pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        count = tf.shape(pixels)[0]
        if batch_of_one_is_slow():
            pixels = tf.gather(pixels, tf.range(tf.maximum(count, 2)) % count)
        outputs = [head[:count] for head in run_folded(model.plan, weights, pixels)]
        return detect_batch(outputs, model.heads, spec)._asdict()

    shapes = tf.nest.map_structure(tf.TensorSpec.from_tensor, _folded(model, spec))
    signature = [shapes, tf.TensorSpec([None, *spec.size, 3], tf.uint8)]
    graph = tf.function(detect, signature, autograph=False)
    return lambda: GraphEngine(partial(graph, _folded(model, spec)), spec)


def _folded(model: YOLOv3, spec: Spec) -> Folded:
    require_tensorflow("Detecting with a Keras model")
    return as_products(model.plan, fold(model), spec.size) if cpu_only() else fold(model)


class SavedModelEngine(GraphEngine):
    def __init__(self, folder: Path) -> None:
        """`folder` is one version, or holds versions, of which the newest is run."""
        check_not_forked()
        folder = folder / str(versions(folder)[-1]) if versions(folder) else folder
        if not (spec_file := folder / "assets.extra" / SPEC_FILE).is_file():
            raise InputError(f"{folder} is not a SavedModel from this package.")
        spec = read_spec(spec_file.read_bytes(), folder)
        try:
            self.loaded = tf.saved_model.load(str(folder))
        except (OSError, tf.errors.OpError) as error:
            raise InputError(f"{folder} is damaged: {str(error).splitlines()[0]}") from None
        super().__init__(self.loaded.signatures[PIXELS_SIGNATURE], spec)


def versions(folder: Path) -> list[int]:
    """The version numbers under a TF Serving base path, in order."""
    return sorted(int(path.name) for path in folder.glob("*/") if path.name.isdecimal())
