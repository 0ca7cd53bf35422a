import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import keras_yolov3 as yolo
from keras_yolov3.training.checkpoint import Checkpoint


def final_loss(folder):
    return Checkpoint.read(folder / "checkpoint.npz").history[-1]["loss"]


@pytest.fixture(scope="module")
def alone(shapes, tmp_path_factory):
    """A run on one device, whose recipe the others follow."""
    folder = tmp_path_factory.mktemp("alone")
    yolo.train(
        shapes,
        folder,
        model="yolov3-tiny",
        width=0.125,
        size=96,
        epochs=14,
        lr=1e-2,
        batch_size=8,
        precision="float32",
    )
    assert final_loss(folder) < 0.8 * Checkpoint.read(folder / "checkpoint.npz").history[0]["loss"]
    return folder


def test_two_devices_take_one_devices_step_and_reach_its_loss(alone, shapes, tmp_path):
    begun = shutil.copytree(Path(__file__).parents[1] / "stored" / "v1" / "run", tmp_path / "begun")
    before = final_loss(begun)
    command = [
        sys.executable,
        Path(__file__).with_name("two_devices.py"),
        shapes,
        tmp_path,
        alone / "recipe.yaml",
        begun,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    assert float(done.stdout.split()[0]) < 1e-4
    assert before != final_loss(begun) == pytest.approx(before, rel=0.2)
    assert "Training diverged in epoch 1" in done.stderr
    assert final_loss(tmp_path) == pytest.approx(final_loss(alone), rel=0.1)


def test_two_processes_reach_the_same_loss_and_only_the_chief_writes(alone, shapes, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (a, b)]}
    command = [
        sys.executable,
        "-m",
        "keras_yolov3",
        "train",
        shapes,
        "--config",
        alone / "recipe.yaml",
    ]
    workers = [
        subprocess.Popen(
            [*command, "--out", tmp_path / str(index)],
            env=os.environ
            | {
                "TF_CONFIG": json.dumps(
                    {"cluster": cluster, "task": {"type": "worker", "index": index}}
                )
            },
        )
        for index in (0, 1)
    ]
    try:
        assert [worker.wait(200) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["0"]
    assert final_loss(tmp_path / "0") == pytest.approx(final_loss(alone), rel=0.1)
