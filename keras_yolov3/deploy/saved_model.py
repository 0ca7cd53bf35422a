"""A SavedModel for TF Serving. Every input and output has the batch as its first axis.

Only the network is left for a GPU. All around it is pinned to the CPU, so that every server runs
the kernels that the tests do.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf.wrappers_pb2 import BytesValue

from keras_yolov3.acceleration.folding import folded_arrays, run_folded
from keras_yolov3.architecture.class_names import label_lines
from keras_yolov3.architecture.spec import Spec
from keras_yolov3.deploy.checking import ExportReport
from keras_yolov3.deploy.graph_images import frames, inner_size, read_inputs, to_input, to_photo
from keras_yolov3.deploy.job import Job
from keras_yolov3.files.images import encode_photo
from keras_yolov3.files.output import Output
from keras_yolov3.formats import LABELS_FILE, SPEC_FILE
from keras_yolov3.geometry.resize import FILL
from keras_yolov3.inference.engines.engine import RawDetections, unpadded
from keras_yolov3.inference.engines.graphs import (
    PIXELS_SIGNATURE,
    SavedModelEngine,
    versions,
)
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.suppression import PaddedDetections, detect_batch

Outputs = dict[str, tf.Tensor]


def targets(out: Path) -> list[Path]:
    """The next version, so nothing is ever replaced."""
    return [out / str(max(versions(out), default=0) + 1)]


def write(job: Job, output: Output, paths: list[Path]) -> ExportReport:
    with output.file(paths[0]) as draft:
        try:
            write_saved_model(job.model, job.spec, draft)
        except tf.errors.OpError as error:
            raise OSError(f"Could not write {paths[0]}: {error.message.rsplit('; ')[-1]}") from None
        engine = SavedModelEngine(draft)

        def from_bytes(inputs: Sequence[np.ndarray]) -> list[RawDetections]:
            encoded = tf.constant([encode_photo(pixels, "PNG") for pixels in inputs])
            return unpadded(**engine.loaded.signatures["serving_default"](image_bytes=encoded))

        def heads(inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
            return [head.numpy() for head in engine.loaded.network(np.stack(inputs))]

        return job.checker.measure(draft, engine, heads, detect=from_bytes).required()


def write_saved_model(model: YOLOv3, spec: Spec, folder: Path) -> None:
    weights = folded_arrays(model)

    @tf.function(input_signature=[tf.TensorSpec([None, *spec.size, 3], tf.uint8)], autograph=False)
    def network(inputs: tf.Tensor) -> list[tf.Tensor]:
        return run_folded(model.plan, weights, inputs)

    def detect(inputs: tf.Tensor, photos: tf.Tensor) -> Outputs:
        heads = network(inputs)
        with tf.device("CPU"):
            found = detect_batch(heads, model.heads, spec, frames(photos, spec))
            return _outputs(found, photos, spec)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "image_bytes")], autograph=False)
    def from_bytes(image_bytes: tf.Tensor) -> Outputs:
        with tf.device("CPU"):
            inputs, photos = read_inputs(image_bytes, spec)
        return detect(inputs, photos)

    @tf.function(
        input_signature=[tf.TensorSpec([None, None, None, 3], tf.uint8, "pixels")], autograph=False
    )
    def from_pixels(pixels: tf.Tensor) -> Outputs:
        with tf.device("CPU"):
            shape = tf.shape(pixels)
            inputs = to_input(pixels, inner_size(shape[1:3], spec), spec)
            photos = tf.tile(shape[None, 1:3], [shape[0], 1])
        return detect(inputs, photos)

    signatures = {"serving_default": from_bytes, PIXELS_SIGNATURE: from_pixels}
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    root = tf.Module()
    root.network = network  # for the export's check
    tf.saved_model.save(root, str(folder), signatures, options)
    extra = folder / "assets.extra"
    extra.mkdir()
    (extra / SPEC_FILE).write_bytes(spec.to_json())
    (extra / LABELS_FILE).write_bytes(label_lines(spec.class_names))
    with tf.io.TFRecordWriter(str(extra / "tf_serving_warmup_requests")) as warmup:
        for request in _warmup_requests(spec):
            warmup.write(request)


def _outputs(found: PaddedDetections, photos: tf.Tensor, spec: Spec) -> Outputs:
    """`photos` has the `[B, 2]` sizes, which are zero for an image that was not read."""
    ok = tf.reduce_all(photos > 0, axis=1)
    count = tf.where(ok, found.num_detections, 0)
    real = tf.sequence_mask(count, spec.max_detections)
    labels = tf.where(real, found.labels, -1)
    return {
        "boxes": tf.where(real[..., None], to_photo(found.boxes, photos, spec), 0.0),
        "scores": tf.where(real, found.scores, 0.0),
        "labels": labels,
        "names": tf.gather(["", *spec.class_names], labels + 1),
        "num_detections": count,
        "ok": ok,
    }


def _warmup_requests(spec: Spec) -> list[bytes]:
    """A `PredictionLog` for each signature.

    The messages are four levels of one field each, so they are spelled out here and not taken
    from tensorflow-serving-api, which pins an older TensorFlow.
    """
    pixels = np.full((1, *spec.size, 3), FILL, np.uint8)
    calls = (
        ("serving_default", "image_bytes", [encode_photo(pixels[0])]),
        (PIXELS_SIGNATURE, "pixels", pixels),
    )
    logs = []
    for signature, name, value in calls:
        model_spec = _field(3, signature.encode())
        entry = _field(1, name.encode()) + _field(
            2, tf.make_tensor_proto(value).SerializeToString()
        )
        request = _field(1, model_spec) + _field(2, entry)
        logs.append(_field(6, _field(1, request)))  # PredictionLog.predict_log.request
    return logs


def _field(number: int, payload: bytes) -> bytes:
    """A length-delimited protobuf field: `BytesValue`'s own, under another number."""
    return bytes([number << 3 | 2]) + BytesValue(value=payload).SerializeToString()[1:]
