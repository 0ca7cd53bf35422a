"""Each way from JPEG files to boxes. A function here sets one up and returns the call to time.

They run in workers, each of which imports only its own libraries.
"""

import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tools.opencv_peer import OpenCVDetector, RawDetections, suppressed

Call = Callable[[], Any]


def ours(model: str, photos: list[str], score: float, size: int) -> Call:
    import keras_yolov3 as yolo

    detector = yolo.Detector(model, score, size=size)

    def call() -> RawDetections:
        found = detector(photos)[0] if photos[1:] else detector(photos[0])
        return found.boxes, found.scores, found.labels

    return call


def in_turn(model: str, photos: list[str]) -> Call:
    """Each call detects in the next of the photos."""
    import keras_yolov3 as yolo

    detector, endless = yolo.Detector(model), itertools.cycle(photos)
    return lambda: len(detector(next(endless)))


def decoding_alone(photo: str) -> Call:
    encoded = np.fromfile(photo, np.uint8)
    return lambda: len(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)))


def ours_behind_opencv(model: str, photos: list[str], score: float, size: int) -> Call:
    """Our network, with a full decode and resize by OpenCV in front."""
    import keras_yolov3 as yolo

    detector = yolo.Detector(model, score)
    return lambda: len(detector(_pixels(photos[0], size)))


def network_alone(model: str, photos: list[str], size: int) -> Call:
    """A raw `.tflite`, on pixels that are ready."""
    from keras_yolov3.inference.engines.litert import LiteRTEngine

    engine = LiteRTEngine(Path(model), raw=True)
    engine.outputs(_pixels(photos[0], size))
    return engine.interpreter.invoke


def serving(model: str, photos: list[str], score: float, size: int) -> Call:
    import tensorflow as tf

    loaded = tf.saved_model.load(model)

    def call() -> list[np.ndarray]:
        outputs = loaded.signatures["serving_default"](
            tf.constant([Path(p).read_bytes() for p in photos])
        )
        return [
            outputs[key][0][outputs["scores"][0] > score].numpy()
            for key in ("boxes", "scores", "labels")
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
    return lambda: [peer(Path(photo)) for photo in photos][0]  # noqa: RUF015


def openvino(
    raw: str,
    photos: list[str],
    score: float,
    size: int,
    heads: list,
    precision: str,
    calibration: list[str],
) -> Call:
    """The same folded network, read from a raw float32 `.tflite`."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so that it reports nothing
    import openvino as ov

    model = ov.Core().read_model(raw)
    if precision == "int8":
        import nncf

        samples = nncf.Dataset([_pixels(photo, size)[None] for photo in calibration])
        model = nncf.quantize(
            model, samples, subset_size=len(calibration), preset=nncf.QuantizationPreset.MIXED
        )
    config = {"PERFORMANCE_HINT": "LATENCY"} | (
        {"INFERENCE_PRECISION_HINT": "f32"} if precision == "float32" else {}
    )
    request = ov.Core().compile_model(model, "CPU", config).create_infer_request()
    return _around(
        lambda x: request.infer(x, share_inputs=True, share_outputs=True).to_tuple(),
        heads,
        photos,
        score,
        size,
    )


def command(*arguments: str) -> Call:
    """A whole Python process."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    return lambda: (
        subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, env=env
        ).returncode
    )


def _pixels(photo: str, size: int) -> np.ndarray:
    return cv2.resize(np.asarray(cv2.imread(photo, cv2.IMREAD_COLOR_RGB)), (size, size))


def _around(network: Callable, heads: Sequence, photos: list[str], score: float, size: int) -> Call:
    """A peer's best case: OpenCV in front, and NumPy behind that looks at objectness first."""

    def detect(photo: str) -> RawDetections:
        rgb = np.asarray(cv2.imread(photo, cv2.IMREAD_COLOR_RGB))
        boxes, scores = [], []
        for output, (stride, anchors) in zip(
            network(cv2.resize(rgb, (size, size))[None]), heads, strict=True
        ):
            logits = np.asarray(output)[0].reshape(*output.shape[1:3], len(anchors), -1)
            cy, cx, anchor = np.nonzero(logits[..., 4] > np.log(score / (1 - score)))
            t = logits[cy, cx, anchor]
            p = 1 / (1 + np.exp(-t))
            centres = (p[:, :2] + np.column_stack([cx, cy])) * stride
            boxes.append(np.hstack([centres, np.array(anchors)[anchor] * np.exp(t[:, 2:4])]))
            scores.append(p[:, 4:5] * p[:, 5:])
        extent = np.array(rgb.shape[1::-1] * 2)
        found = suppressed(np.vstack(boxes) * extent / size, np.vstack(scores), score)
        return found[0].clip(0, extent), *found[1:]

    return lambda: [detect(photo) for photo in photos][0]  # noqa: RUF015
