"""Seconds from starting a process to AP50 0.75 on `val`, from scratch, beside the rivals.

Run as `python -m tools.benchmark.time_to_accuracy DATA`. A rival is stopped at five times our time.
"""

import argparse
import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from keras_yolov3 import load_dataset
from keras_yolov3.darknet.labels import write_labels
from tools import peers

TARGET = 0.75
ULTRALYTICS = """import sys, ultralytics
model, data, epochs, folder = sys.argv[1:]
ultralytics.YOLO(model).train(data=data, epochs=int(epochs), imgsz=416, batch=8, device="cpu",
    pretrained=False, plots=False, project=folder, name="run")"""


def watch(name: str, command: list, log: Path, column: str, limit: float) -> float:
    """Run until the CSV log shows the target, print the outcome, and return the seconds."""
    start, best = time.monotonic(), 0.0
    env = os.environ | {"YOLO_OFFLINE": "true"}
    with subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=env,
        start_new_session=True,
    ) as process:
        while best < TARGET and time.monotonic() - start < limit and process.poll() is None:
            time.sleep(0.5)
            rows = csv.DictReader(log.read_text().splitlines() if log.exists() else [])
            best = max((float(row[column] or 0) for row in rows), default=0.0)
        seconds, status = time.monotonic() - start, process.poll()
        if status is None:
            os.killpg(process.pid, signal.SIGKILL)
    outcome = "reached" if best >= TARGET else "failed" if status else "not reached"
    print(f"| {name} | {seconds:.0f} | {best:.3f} | {outcome} |", flush=True)
    return seconds


def for_ultralytics(data: Path, folder: Path) -> Path:
    dataset = load_dataset(data)
    for split in "train", "val":
        images, labels = folder / split / "images", folder / split / "labels"
        images.mkdir(parents=True)
        labels.mkdir()
        for sample in dataset[split]:
            (images / sample.name).write_bytes(sample.image.read_bytes())
            write_labels(
                (labels / sample.name).with_suffix(".txt"), sample.boxes, sample.labels, sample.size
            )
    settings = {
        "path": str(folder),
        "train": "train/images",
        "val": "val/images",
        "names": dataset.class_names,
    }
    (folder / "data.yaml").write_text(json.dumps(settings))
    return folder / "data.yaml"


def main(data: Path, epochs: int, rival_epochs: int, scratch: Path) -> None:
    train = [sys.executable, "-m", "keras_yolov3", "train", data, "--model", "yolov3-tiny"]
    print("| Trainer | Seconds | AP50 | |\n|---|--:|--:|---|")
    command = [*train, "--epochs", str(epochs), "--out", scratch / "ours"]
    limit = 5 * watch(
        f"ours, {epochs} epochs", command, scratch / "ours" / "log.csv", "val_ap50", 3600
    )

    recipe = scratch / "paper.yaml"
    recipe.write_text((peers.ROOT / "configs" / "paper.yaml").read_text() + "precision: float32\n")
    command = [
        *train,
        "--config",
        recipe,
        "--batch-size",
        "8",
        "--epochs",
        str(rival_epochs),
        "--out",
        scratch / "paper",
    ]
    watch("the paper's recipe", command, scratch / "paper" / "log.csv", "val_ap50", limit)

    # Ultralytics fetches a font even when told that it is offline, so it gets no network.
    python, index = (
        ["unshare", "--map-root-user", "--net", peers.install("torch")],
        for_ultralytics(data, scratch / "data"),
    )
    for model in "yolo11n", "yolov3-tiny":
        command = [
            *python,
            "-c",
            ULTRALYTICS,
            f"{model}.yaml",
            index,
            str(rival_epochs),
            scratch / model,
        ]
        watch(
            f"Ultralytics {model}",
            command,
            scratch / model / "run" / "results.csv",
            "metrics/mAP50(B)",
            limit,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=3, help="the length of our schedule")
    parser.add_argument("--rival-epochs", type=int, default=20, help="and of theirs")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        main(args.data, args.epochs, args.rival_epochs, Path(folder))
