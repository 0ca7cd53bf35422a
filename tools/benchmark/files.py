"""Time exported files in turns, from a dataset's photos to boxes, and score each of them."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import keras_yolov3 as yolo
from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.geometry.overlap import pairwise_iou
from tools import peers
from tools.benchmark.workers import Job, print_table, race, started

_PHOTOS = 16
_YOLO11N = """
import sys, torch
from ultralytics.nn.tasks import DetectionModel
out, classes, *size = sys.argv[1], *map(int, sys.argv[2:])
network = DetectionModel("yolo11n.yaml", nc=classes, verbose=False).eval().fuse(verbose=False)
network.model[-1].export = True
network.register_forward_pre_hook(lambda _, x: x[0].permute(0, 3, 1, 2).float() / 255)
torch.onnx.export(network, torch.zeros(1, *size, 3, dtype=torch.uint8), out, dynamo=False)
"""
"""Untrained, it finds nothing, and so has nothing to suppress: that is in its favour."""


def python_for(file: Path) -> list[str | Path]:
    """An `.onnx` file runs on OpenVINO, which has an environment of its own."""
    return (
        [*peers.OFFLINE, peers.install("openvino")] if file.suffix == ".onnx" else [sys.executable]
    )


def check_found(name: str, expected: list, found: list) -> None:
    """Stop unless most of the expected score has a box of the same class in the same place."""
    weights: list[float] = []
    has_partner: list[bool] = []
    for rows, other_rows in zip(expected, found, strict=True):
        boxes, scores, labels, others, _, other_labels = map(np.array, (*rows, *other_rows))
        overlap = pairwise_iou(boxes.reshape(-1, 4), others.reshape(-1, 4))
        has_partner.extend(((overlap > 0.45) & (labels[:, None] == other_labels)).any(axis=1))
        weights.extend(scores)
    share = np.average(has_partner, weights=weights)
    is_rounded = any(word in name for word in ("int8", "dynamic", "default"))
    if share < (0.5 if is_rounded else 0.9):
        raise SystemExit(f"{name} finds only {share:.0%} of the expected boxes.")


def peer_jobs(source: Path, photos: list, calibration: list, scratch: Path) -> dict[str, Job]:
    """OpenVINO by hand on a trainable model, and on a yolo11n with its input and its classes."""
    model, python = yolo.load_model(source), python_for(yolo11n := scratch / "yolo11n.onnx")
    spec, raw = model.spec, yolo.export(model, scratch / "raw.tflite", raw=True).path
    script = [*peers.OFFLINE, str(peers.install("torch")), "-Wignore", "-c", _YOLO11N, str(yolo11n)]
    sizes = map(str, (len(spec.class_names), *spec.size))
    subprocess.run([*script, *sizes], env=os.environ | {"YOLO_OFFLINE": "true"}, check=True)

    heads = [(head.stride, head.anchors) for head in model.heads]
    common = photos, spec.threshold, spec.size
    by_hand = raw, *common, heads, "int8", calibration, spec.resize
    jobs = {"the source in OpenVINO, int8": Job("detectors.openvino", by_hand, python)}
    for precision in "default", "int8":
        arguments = yolo11n, *common, precision, spec.resize
        jobs[f"yolo11n in OpenVINO, {precision}"] = Job("detectors.yolo11", arguments, python)
    return jobs


def main(data: str, files: list[Path], source: Path | None, split: str, rounds: int) -> None:
    dataset = yolo.load_dataset(data)
    photos, calibration = (
        [sample.photo for sample in sample_evenly(dataset[name], _PHOTOS)]
        for name in (split, "train")
    )
    with TemporaryDirectory() as scratch:
        jobs = peer_jobs(source, photos, calibration, Path(scratch)) if source else {}
        for file in files:
            evaluate = "-m", "keras_yolov3", "evaluate", file, data, "--split", split, "--json"
            ap = json.loads(subprocess.check_output([*python_for(file), *evaluate]))["ap"]
            for name, in_turn in (f"AP {ap:.3f}", True), ("as one list", False):
                arguments = file, photos, None, None, in_turn
                jobs[f"{file}, {name}"] = Job("detectors.ours", arguments, python_for(file))
        with started(jobs) as workers:
            if source:
                expected = [(x.boxes, x.scores, x.labels) for x in yolo.Detector(source)(photos)]
                name, worker = next(iter(workers.items()))
                check_found(name, expected, worker.first_result)
            print_table(f"{len(photos)} photos, one at a time", race(workers, rounds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tools.benchmark.files", description=__doc__)
    parser.add_argument("data")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--source", type=Path, help="also time the peers, on this trainable model")
    parser.add_argument("--split", default="val")
    parser.add_argument("--rounds", type=int, default=9)
    main(**vars(parser.parse_args()))
