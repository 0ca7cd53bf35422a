"""Every writing command, aimed all around its inputs and other people's files, and often killed.

`KERAS_YOLOV3_SEED` picks another walk.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import keras_yolov3 as yolo
from keras_yolov3.datasets.shapes import write_shapes
from tests.support import contents

SEED = int(os.environ.get("KERAS_YOLOV3_SEED", 0))
OUR_NAMES = [
    *("model.keras", "model.tflite", "recipe.yaml", "log.csv", "report.html", "checkpoint.npz"),
    *("model.cfg", "model.weights", "1", "samples.jpg", "val_000.jpg", "val_000.txt"),
    *("classes.txt", "results.json", "detections.jsonl", "train-00000-of-00001.tfrecord"),
    *("detections-tflite.jpg", "shapes/data.yaml", "tensorboard/train/events.out.tfevents.1"),
]
PLACES = ["data", "data/val/images", "data/new", ".", "model", "beside", "theirs", "mixed", "run"]

# Each command, and about how many steps on files it takes.
COMMANDS = {
    "inspect data --out {}": 12,
    "records data/data.yaml --out {}": 10,
    "detect model/model.tflite data/val --out {}": 14,
    "detect model/model.tflite data/val --out {} --save yolo": 16,
    "detect model/model.tflite data/val/images --out {} --save json coco": 10,
    "export model/model.keras --out {}/model.tflite": 8,
    "export model/model.keras --out {} --format darknet": 12,
    "export model/model.keras --out {} --format savedmodel": 6,
    "train data --out {} --config small.yaml": 30,
    "demo --out {}": 900,
}


@pytest.fixture
def world(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "v1" / "run"
    write_shapes(tmp_path / "data", {"train": 4, "val": 2}, (48, 64))
    shutil.copytree(stored, tmp_path / "run")
    (tmp_path / "model").mkdir()
    for name in "model.keras", "model.tflite":
        shutil.copy(stored / name, tmp_path / "model")
    recipe = "{model: yolov3-tiny, width: 0.03, size: 32, epochs: 2, optimizer: adamw}"
    (tmp_path / "small.yaml").write_text(recipe)
    some = random.Random(SEED).sample(OUR_NAMES, 4)
    for path in [*(f"theirs/{n}" for n in OUR_NAMES), *(f"mixed/{n}" for n in some), "run/notes"]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"somebody's {path}")
    return tmp_path


def cases(rng):
    """A command, where it writes, whether it may overwrite, and the step at which it is killed."""
    for command, steps in COMMANDS.items():
        for place in PLACES:
            slow = command.split()[0] in ("export", "train", "demo")
            for overwrite in [rng.random() < 0.7] if slow else (False, True):
                killed = "demo" in command or rng.random() < 0.5
                yield command, place, overwrite, rng.randint(1, steps) * killed
    for _ in range(4):
        yield "train data --out {} --config small.yaml", "run", True, rng.randint(8, 30)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_no_file_of_theirs_changes_and_no_run_loses_its_model(world):
    rng, statuses = random.Random(SEED), Counter()
    ours = {*(world / "run").glob("*.*"), world / "model" / "model.tflite"}
    theirs = {path: data for path, data in contents(world).items() if path not in ours}
    models = {world / "run" / "model.keras": None}
    driver = [sys.executable, Path(__file__).with_name("forking.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(driver, cwd=world, **pipes) as forks:
        walk = list(cases(rng))
        for command, place, overwrite, steps in rng.sample(walk, len(walk)):
            arguments = command.format(place).split() + ["--overwrite"] * overwrite
            stop = rng.choice([signal.SIGKILL, signal.SIGTERM])
            print(json.dumps([steps, stop, arguments]), file=forks.stdin, flush=True)
            status = int(forks.stdout.readline())
            statuses[status] += 1
            assert status in (0, 2, -signal.SIGKILL, 128 + signal.SIGTERM), arguments
            now = contents(world)
            assert not [path for path in theirs if now.get(path) != theirs[path]], arguments
            for path in {*models, *world.glob("*/model.keras")} - theirs.keys():
                if now[path] != models.get(path):
                    assert yolo.load_model(path).class_names, arguments
                    models[path] = now[path]
    assert len(statuses) == 4
    assert min(statuses.values()) >= 3, statuses
