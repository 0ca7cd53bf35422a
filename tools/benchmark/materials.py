"""The photos and model files that the benchmarks run on. Each is made once and kept."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_yolov3.acceleration.folding import folded_arrays, run_folded
from keras_yolov3.darknet.exporting import write_darknet
from keras_yolov3.deploy import onnx_graph
from keras_yolov3.deploy.int8 import Int8Network
from keras_yolov3.deploy.saved_model import write_saved_model
from keras_yolov3.deploy.tflite_graph import convert
from keras_yolov3.deploy.tflite_metadata import write_tflite
from keras_yolov3.files.images import read_input
from keras_yolov3.files.output import Output
from keras_yolov3.loading import load_model
from keras_yolov3.model import YOLOv3
from tools.networks import DARKNET, enliven
from tools.peers import HOME

FOLDER = HOME / "materials"
SAMPLES = [
    DARKNET / "data" / f"{name}.jpg" for name in ("dog", "eagle", "horses", "kite", "person")
]


def photo(height: int = 480, width: int = 640) -> Path:
    """A real photo at that size. A large one is tiled, so that it has a camera's detail."""
    if not (path := FOLDER / f"photo-{height}x{width}.jpg").exists():
        pixels = np.asarray(cv2.imread(str(SAMPLES[0])))
        tiles = max(1, width // 1500)
        with Output(path.parent, False) as output, output.file(path) as draft:
            cv2.imwrite(
                str(draft),
                cv2.resize(np.tile(pixels, (tiles, tiles, 1)), (width, height)),
                [cv2.IMWRITE_JPEG_QUALITY, 92],
            )
    return path


@dataclass(frozen=True)
class Network:
    """An architecture with stand-in weights that stretches, or a trained `.weights` file."""

    source: str
    size: int = 416
    classes: int = 80

    def __str__(self) -> str:
        name = Path(self.source).name.removesuffix(".weights")
        return f"{name}, {self.size}, {self.classes} classes"

    def file(self, name: str) -> Path:
        """`darknet`, `model.keras`, `savedmodel`, or such as `int8.onnx` or `raw-int8.tflite`."""
        path = FOLDER / str(self).replace(", ", "-").replace(" ", "-") / name
        if not path.exists():
            # In a process of its own, since converting yolov3 keeps 11 GB until that ends.
            with ProcessPoolExecutor(1, get_context("spawn")) as child:
                child.submit(self.write, path).result()
        return path / "model.weights" if name == "darknet" else path

    def write(self, path: Path) -> None:
        model, start = self.model(), time.perf_counter()
        with Output(path.parent, False) as output, output.file(path) as draft:
            _write(model, draft)
        seconds = time.perf_counter() - start
        print(f"Wrote {path.name} of {self} in {seconds:.1f} s", file=sys.stderr)

    def model(self) -> YOLOv3:
        if self.source.endswith(".weights"):
            model = load_model(self.source)
            model.spec = model.spec.changed(size=(self.size, self.size))
            return model
        names = [f"class {label}" for label in range(self.classes)]
        return enliven(YOLOv3(names, self.source, size=self.size, resize="stretch"), photo())


def _write(model: YOLOv3, path: Path) -> None:
    """By the writers under `export`, whose check of int8 is not meant for random weights."""
    spec, raw, kind = model.spec, path.name.startswith("raw-"), path.stem.removeprefix("raw-")
    if path.name == "darknet":
        path.mkdir()
        write_darknet(model, spec, path)
    elif path.name == "savedmodel":
        write_saved_model(model, spec, path)
    elif path.suffix == ".keras":
        model.save(path)
    else:
        inputs = [read_input(sample, spec.size, spec.resize)[0] for sample in SAMPLES]
        is_onnx = path.suffix == ".onnx"
        network = (
            (onnx_graph.OnnxInt8Network if is_onnx else Int8Network)(model, inputs, raw)
            if kind == "int8"
            else partial(run_folded, model.plan, folded_arrays(model))
        )
        if is_onnx:
            converted = onnx_graph.convert(network, model.heads, spec, kind == "int8")
            path.write_bytes(converted.SerializeToString())
            return
        quantize: Any = None if kind == "float32" else kind
        write_tflite(convert(network, model.heads, spec, quantize, raw), spec, path, raw)
