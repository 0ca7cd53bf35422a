"""JPEG to boxes, through each interface and each peer."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from keras_yolov3.acceleration.hardware import cpu_flags
from keras_yolov3.darknet.cfg import read_cfg
from tools.benchmark.files import check_found, python_for
from tools.benchmark.materials import FOLDER, SAMPLES, Network, photo
from tools.benchmark.workers import Job, compare, print_table, race, started

MAIN = (
    "OpenCV DNN",
    "OpenVINO float32",
    "OpenVINO default",
    "OpenVINO int8",
    "float32.onnx",
    "int8.onnx",
    "float32.tflite",
    "int8.tflite",
)
FEW = ("OpenCV DNN", "float32.tflite")
KERAS = ("model.keras", "Keras, eager")
OTHERS = (
    "float16.tflite",
    "dynamic.tflite",
    "darknet",
    "savedmodel",
    "serving_default",
    "Keras, predict",
)


def contest(
    network: Network, names: Sequence[str], rounds: int, score: float = 0.25, batch: int = 1
) -> None:
    """Check that all find what the first finds, and then time them."""
    with started({name: _job(network, name, score, batch) for name in names}) as workers:
        expected = workers[names[0]].first_result
        for name, worker in workers.items():
            check_found(name, expected, worker.first_result)
        title = f"{network}, score {score}, batch {batch}, {len(expected[0][0])} boxes"
        print_table(title, race(workers, rounds))


def overheads(tiny: Network, rounds: int) -> None:
    int8, large = tiny.file("int8.tflite"), [photo(3000, 4000)]
    jobs = {
        "all of it": _job(tiny, "int8.tflite", 0.25, 1),
        "the network alone": Job(
            "detectors.network_alone", (tiny.file("raw-int8.tflite"), [photo()], tiny.size)
        ),
        "the JPEG's decoding alone": Job("detectors.decoding_alone", (photo(),)),
    }
    compare("int8 tiny, 640x480", jobs, rounds)
    jobs = {
        "OpenCV's full decode in front": Job(
            "detectors.ours_behind_opencv", (int8, large, 0.25, tiny.size)
        ),
        "Detector": Job("detectors.ours", (int8, large, 0.25, tiny.size)),
    }
    compare("int8 tiny, 12 megapixels", jobs, rounds)


def commands(tiny: Network, rounds: int) -> None:
    folder, video = FOLDER / "hundred", FOLDER / "hundred.mp4"
    folder.mkdir(exist_ok=True)
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 480))
    for number in range(100):
        shutil.copy(photo(), folder / f"{number}.jpg")
        writer.write(np.roll(np.asarray(cv2.imread(str(photo()))), number, axis=1))
    writer.release()
    detect = "-m", "keras_yolov3", "detect", tiny.file("float32.tflite")
    arguments = {
        "import tensorflow": ("-c", "import tensorflow"),
        "detect, one photo": (*detect, photo()),
        "detect, 100 photos": (*detect, folder),
        "detect, 100 frames": (*detect, video),
    }
    compare(
        "a whole process, float32 tiny",
        {name: Job("detectors.command", a) for name, a in arguments.items()},
        rounds,
    )


def _job(network: Network, name: str, score: float, batch: int) -> Job:
    common = [photo()] * batch, score, network.size
    if name == "OpenCV DNN":
        return Job("detectors.opencv", (network.file("darknet"), *common))
    if name.startswith("OpenVINO"):
        cfg = read_cfg(network.file("darknet").with_suffix(".cfg"))
        heads = [
            (cfg.plan.features()[i].stride, [cfg.anchors[a] for a in yolo.mask])
            for i, yolo in cfg.plan.yolos.items()
        ]
        arguments = network.file("raw-float32.tflite"), *common, heads, name.split()[1], SAMPLES
        return Job("detectors.openvino", arguments, python_for(Path("model.onnx")))
    if name.startswith("Keras"):
        plain = network.file("model.keras"), *common, name.split()[1]
        return Job("detectors.keras_call", plain, onednn="avx512f" in cpu_flags())
    if name == "serving_default":
        return Job("detectors.serving", (network.file("savedmodel"), *common))
    return Job("detectors.ours", (network.file(name), *common), python_for(Path(name)))
