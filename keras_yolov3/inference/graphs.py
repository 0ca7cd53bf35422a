"""Runs a Keras model or a SavedModel as a TensorFlow graph."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_yolov3.errors import InputError
from keras_yolov3.hardware import (
    check_not_forked,
    cpu_only,
    require_tensorflow,
    single_images_crawl,
    uses_onednn,
)
from keras_yolov3.inference.engine import SPEC_FILE, Rows, read_spec
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.folding import Folded, as_products, fold, run_folded
from keras_yolov3.model.suppression import detect_batch
from keras_yolov3.spec import Spec

PIXELS_SIGNATURE = "serving_pixels"


class GraphEngine:
    batch_size = 8

    def __init__(
        self, function: Callable[[tf.Tensor], Mapping[str, tf.Tensor]], spec: Spec
    ) -> None:
        self.function, self.spec = function, spec

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[Rows]:
        check_not_forked()
        return unpadded(self.function(tf.constant(np.stack(inputs))))


def unpadded(outputs: Mapping[str, tf.Tensor]) -> list[Rows]:
    columns = (outputs[name].numpy() for name in ("boxes", "scores", "labels", "num_detections"))
    return [
        (boxes[:n], scores[:n], labels[:n])
        for boxes, scores, labels, n in zip(*columns, strict=True)
    ]


def keras_engine(model: YOLOv3, spec: Spec, live: bool = False) -> GraphEngine:
    """With the weights that the model has now or, if `live`, whatever they are at each call."""
    require_tensorflow("Detecting with a Keras model")

    def folded() -> Folded:
        return as_products(model.plan, fold(model), spec.size) if cpu_only() else fold(model)

    fixed = None if live else folded()
    if fixed and cpu_only() and uses_onednn():
        # oneDNN lays out a constant kernel once, and any other at every call. The operands of
        # products stay tensors, because TensorFlow copies a constant twenty times as it starts.
        fixed |= {i: (k.numpy(), b.numpy()) for i, (k, b) in fixed.items() if k.ndim == 4}

    def detect(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        count = tf.shape(pixels)[0]
        if live and single_images_crawl():
            pixels = tf.gather(pixels, tf.range(tf.maximum(count, 2)) % count)
        outputs = run_folded(model.plan, fixed or folded(), pixels)
        return detect_batch([head[:count] for head in outputs], model.heads, spec)._asdict()

    signature = tf.TensorSpec([None, *spec.size, 3], tf.uint8)
    return GraphEngine(tf.function(detect, autograph=False).get_concrete_function(signature), spec)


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
