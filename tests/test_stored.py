"""Files that a release wrote open in every later one. Add samples here; never change one."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import keras_yolov3 as yolo
from keras_yolov3.training.checkpoint import Checkpoint
from tests.support import assert_same, rows

V1, V2 = (Path(__file__).parent / "stored" / name for name in ("v1", "v2"))


@pytest.mark.parametrize("version", [V1, V2], ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", ["model.keras", "model.tflite", "checkpoint.npz"])
def test_a_model_still_gives_its_detections(version, name):
    path = version / "run" / name
    model = Checkpoint.read(path).model() if name == "checkpoint.npz" else path
    detector = yolo.Detector(model, 0.005)
    found = detector(V1 / "photo.png")
    assert found.class_names == {V1: ("disc", "square", "triangle"), V2: ("café", "cat")}[version]
    assert detector.spec.multi_label == (version == V1)
    assert_same(rows(found), json.loads((version / "detections.json").read_text()), over=0.03)


@pytest.mark.parametrize("version", [V1, V2], ids=lambda folder: folder.name)
def test_a_recipe_and_its_checkpoint_still_resume(version, shapes, tmp_path):
    run = shutil.copytree(version / "run", tmp_path / "run")
    before = Checkpoint.read(run / "checkpoint.npz").history
    data = shapes if version == V1 else V1 / "records"  # version 2 knows its data to the byte
    assert yolo.train(data, run, resume=True).spec.multi_label == (version == V1)
    *kept, last = Checkpoint.read(run / "checkpoint.npz").history
    assert kept == before
    assert last["loss"] == pytest.approx(before[-1]["loss"], rel=0.15)


def test_newer_files_are_refused(tmp_path):
    with (
        zipfile.ZipFile(V1 / "run" / "model.keras") as old,
        zipfile.ZipFile(tmp_path / "m.keras", "w") as new,
    ):
        new.writestr(
            "config.json",
            old.read("config.json").replace(b'"format_version": 1', b'"format_version": 99'),
        )
    np.savez(tmp_path / "c.npz", state=json.dumps({"format_version": 99}))
    for read, name in (yolo.load_model, "m.keras"), (Checkpoint.read, "c.npz"):
        with pytest.raises(yolo.InputError, match=r"format version 99.*Upgrade"):
            read(tmp_path / name)
