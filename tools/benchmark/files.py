"""Time `.tflite` files in turns on a dataset's photos, each relative to the first."""

import argparse
import time
from pathlib import Path

import numpy as np

from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.files.images import read_input
from keras_yolov3.inference.engines.litert import LiteRTEngine

parser = argparse.ArgumentParser("python -m tools.benchmark.files", description=__doc__)
parser.add_argument("data")
parser.add_argument("files", nargs="+", type=Path)
parser.add_argument("--rounds", type=int, default=9)
args = parser.parse_args()

photos = [sample.photo for sample in sample_evenly(load_dataset(args.data)["val"], 16)]
engines = [LiteRTEngine(file) for file in args.files]
seconds = np.zeros((args.rounds, len(engines), len(photos)))
for turn in range(args.rounds):
    for which, engine in enumerate(engines):
        inputs = [read_input(photo, engine.spec.size, engine.spec.resize)[0] for photo in photos]
        time.sleep(0.05)  # until the last engine's threads stop spinning
        for photo, pixels in enumerate(inputs):
            start = time.perf_counter()
            engine([pixels])
            seconds[turn, which, photo] = time.perf_counter() - start
means = np.median(seconds, axis=0).mean(axis=1)
for file, mean in zip(args.files, means, strict=True):
    print(f"{file.name:32} {mean * 1e3:7.2f} ms  {mean / means[0]:.3f}")
