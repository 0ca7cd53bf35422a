"""Time exported files in turns, from a dataset's photos to boxes, and score each of them."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.datasets.load import load_dataset
from tools import peers
from tools.benchmark.workers import Job, compare

_PHOTOS = 16


def python_for(file: Path) -> list[str | Path]:
    """An `.onnx` file runs on OpenVINO, which has an environment of its own."""
    return (
        [*peers.OFFLINE, peers.install("openvino")] if file.suffix == ".onnx" else [sys.executable]
    )


def main(data: str, files: list[Path], split: str, rounds: int) -> None:
    photos = [sample.photo for sample in sample_evenly(load_dataset(data)[split], _PHOTOS)]
    jobs = {}
    for file in files:
        evaluate = "-m", "keras_yolov3", "evaluate", file, data, "--split", split, "--json"
        ap = json.loads(subprocess.check_output([*python_for(file), *evaluate]))["ap"]
        jobs[f"{file}, AP {ap:.3f}"] = Job("detectors.in_turn", (file, photos), python_for(file))
    compare("a photo at a time", jobs, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tools.benchmark.files", description=__doc__)
    parser.add_argument("data")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--rounds", type=int, default=9)
    main(**vars(parser.parse_args()))
