"""Each way from JPEG files to boxes. A function here sets one up and returns the call to time.

They run in workers, each of which imports only its own libraries.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_yolov3.files.images import as_input
from keras_yolov3.geometry.resize import Placement, ResizeMode
from tools.opencv_peer import OpenCVDetector, RawDetections, suppressed

Call = Callable[[], Any]
Side = int | list[int]
"""An input's size: that of a square, or its height and width."""


def ours(
    model: str, photos: list[str], score: float | None, size: int | None, in_turn: bool = False
) -> Call:
    """The photos go in as one list, or `in_turn`."""
    import keras_yolov3 as yolo

    detector = yolo.Detector(model, score, size=size)

    def call() -> list[RawDetections]:
        found = detector(photos) if photos[1:] and not in_turn else map(detector, photos)
        return [(one.boxes, one.scores, one.labels) for one in found]

    return call


def decoding_alone(photo: str) -> Call:
    encoded = np.fromfile(photo, np.uint8)
    return lambda: len(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)))


def ours_behind_opencv(model: str, photos: list[str], score: float, size: int) -> Call:
    """Our network, with a full decode and resize by OpenCV in front."""
    import keras_yolov3 as yolo

    detector = yolo.Detector(model, score)
    return lambda: len(detector(_input(photos[0], size)[0]))


def network_alone(model: str, photos: list[str], size: int) -> Call:
    """A raw `.tflite`, on pixels that are ready."""
    from keras_yolov3.inference.engines.litert import LiteRTEngine

    engine = LiteRTEngine(Path(model), raw=True)
    engine.outputs(_input(photos[0], size)[0])
    return engine.interpreter.invoke


def serving(model: str, photos: list[str], score: float, size: int) -> Call:
    import tensorflow as tf

    loaded = tf.saved_model.load(model)

    def call() -> list[list[np.ndarray]]:
        outputs = loaded.signatures["serving_default"](
            tf.constant([Path(p).read_bytes() for p in photos])
        )
        return [
            [outputs[key][i][kept].numpy() for key in ("boxes", "scores", "labels")]
            for i, kept in enumerate(outputs["scores"] > score)
        ]

    return call


def keras_call(model: str, photos: list[str], score: float, size: int, method: str) -> Call:
    """The plain Keras model, by `__call__` or `predict`, with NumPy and OpenCV around it."""
    import keras_yolov3 as yolo

    network = yolo.load_model(model)
    heads = [(head.stride, head.anchors) for head in network.heads]
    run = network if method == "eager" else lambda x: network.predict(x, verbose=0)
    return _around(run, heads, photos, score, size)


def opencv(weights: str, photos: list[str], score: float, size: int) -> Call:
    peer = OpenCVDetector(Path(weights).with_suffix(".cfg"), Path(weights), (size, size), score)
    return lambda: [peer(Path(photo)) for photo in photos]


def openvino(
    raw: str,
    photos: list[str],
    score: float,
    size: Side,
    heads: list,
    precision: str,
    calibration: list[str],
    resize: ResizeMode = "stretch",
) -> Call:
    """The same folded network, read from a raw float32 `.tflite`."""
    samples = [_input(photo, size, resize)[0][None] for photo in calibration]
    return _around(_in_openvino(raw, precision, samples), heads, photos, score, size, resize)


def yolo11(
    file: str, photos: list[str], score: float, size: Side, precision: str, resize: ResizeMode
) -> Call:
    """An `.onnx` file of Ultralytics' that takes pixels as ours do, in OpenVINO."""
    network = _in_openvino(file, precision, [_input(p, size, resize)[0][None] for p in photos])

    def detect(photo: str) -> RawDetections:
        pixels, placement = _input(photo, size, resize)
        rows = network(pixels[None])[0][0]
        rows = rows[:, rows[4:].max(axis=0) > score].T
        found = suppressed(rows[:, :4], rows[:, 4:], score)
        return placement.to_photo(found[0]), *found[1:]

    return lambda: [detect(photo) for photo in photos]


def command(*arguments: str) -> Call:
    """A whole Python process."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    return lambda: (
        subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, env=env
        ).returncode
    )


def _in_openvino(file: str, precision: str, samples: list[np.ndarray]) -> Callable:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so that it reports nothing
    import openvino as ov

    model = ov.Core().read_model(file)
    if precision == "int8":
        import nncf

        preset = nncf.QuantizationPreset.MIXED
        model = nncf.quantize(model, nncf.Dataset(samples), subset_size=len(samples), preset=preset)
    config = {"PERFORMANCE_HINT": "LATENCY"} | (
        {"INFERENCE_PRECISION_HINT": "f32"} if precision == "float32" else {}
    )
    request = ov.Core().compile_model(model, "CPU", config).create_infer_request()
    return lambda x: request.infer(x, share_inputs=True, share_outputs=True).to_tuple()


def _input(photo: str, size: Side, resize: ResizeMode = "stretch") -> tuple[np.ndarray, Placement]:
    rgb = np.asarray(cv2.imread(photo, cv2.IMREAD_COLOR_RGB))
    outer = (size, size) if isinstance(size, int) else (size[0], size[1])
    placement = Placement.of((rgb.shape[0], rgb.shape[1]), outer, resize)
    return as_input(rgb, placement), placement


def _around(
    network: Callable,
    heads: Sequence,
    photos: list[str],
    score: float,
    size: Side,
    resize: ResizeMode = "stretch",
) -> Call:
    """A peer's best case: OpenCV in front, and NumPy behind that looks at objectness first."""

    def detect(photo: str) -> RawDetections:
        pixels, placement = _input(photo, size, resize)
        boxes, scores = [], []
        for output, (stride, anchors) in zip(network(pixels[None]), heads, strict=True):
            logits = np.asarray(output)[0].reshape(*output.shape[1:3], len(anchors), -1)
            cy, cx, anchor = np.nonzero(logits[..., 4] > np.log(score / (1 - score)))
            t = logits[cy, cx, anchor]
            p = 1 / (1 + np.exp(-t))
            centres = (p[:, :2] + np.column_stack([cx, cy])) * stride
            boxes.append(np.hstack([centres, np.array(anchors)[anchor] * np.exp(t[:, 2:4])]))
            scores.append(p[:, 4:5] * p[:, 5:])
        found = suppressed(np.vstack(boxes), np.vstack(scores), score)
        return placement.to_photo(found[0]), *found[1:]

    return lambda: [detect(photo) for photo in photos]
