"""How many spoiled labels `find_suspects` finds, with a model that was trained on them.

Run as `python -m tools.benchmark.label_errors DATA`. A twentieth of the training labels is spoiled:
a third each removed, renamed, and moved and resized to an IoU of 0.3 to 0.6.
"""

import argparse
import sys
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import keras_yolov3 as yolo
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.inspection.suspects import Suspect

_SHARE = 0.05

Flaw = tuple[str, str, np.ndarray]
"""An image, a kind, and the box that a suspect should have."""


def spoiled(split: Split, rng: np.random.Generator) -> tuple[Split, list[Flaw]]:
    samples = [replace(s, boxes=s.boxes.copy(), labels=s.labels.copy()) for s in split]
    objects = rng.permutation([(i, j) for i, s in enumerate(split) for j in range(len(s.labels))])
    flaws, classes = [], len(split.class_names)
    kinds = cycle(["missing", "class", "box"])
    for (i, j), kind in zip(objects[: round(_SHARE * len(objects))], kinds, strict=False):
        sample = samples[i]
        if kind == "box":
            sample.boxes[j] = _loosened(sample.boxes[j], sample.size, rng)
        else:
            other = (sample.labels[j] + rng.integers(1, classes)) % classes
            sample.labels[j] = other if kind == "class" else -1
        flaws.append((sample.location, kind, sample.boxes[j]))
    return replace(split, samples=[s.only(s.labels >= 0) for s in samples]), flaws


def _loosened(box: np.ndarray, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    while True:
        moved = box + rng.uniform(-0.4, 0.4, 4) * np.tile(box[2:] - box[:2], 2)
        moved = moved.clip(0, size[::-1] * 2)
        if 0.3 <= pairwise_iou(moved[None], box[None]).item() <= 0.6:
            return moved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", type=Path, help="keep the run here, or use the one that is here")
    args = parser.parse_args()
    data = yolo.load_dataset(args.data)
    train, flaws = spoiled(data["train"], np.random.default_rng(args.seed))
    data = replace(data, splits={**data.splits, "train": train})
    with TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        if not (model := Path(args.run or scratch, "model.tflite")).exists():
            yolo.train(data, model.parent, minutes=args.minutes, seed=args.seed)
        suspects = yolo.find_suspects(model, data)

    def is_of(suspect: Suspect, image: str, box: np.ndarray) -> bool:
        return (
            suspect.image == image
            and pairwise_iou(np.array([suspect.box]), box[None]).item() >= 0.5
        )

    planted = Counter(kind for _, kind, _ in flaws)
    for times in 1, 2, 5:
        first = suspects[: times * len(flaws)]
        found = Counter(k for image, k, box in flaws if any(is_of(s, image, box) for s in first))
        kinds = ", ".join(f"{kind} {found[kind]} of {n}" for kind, n in planted.items())
        print(f"Among the first {times}N: {found.total() / len(flaws):.0%} ({kinds})")


if __name__ == "__main__":
    main()
