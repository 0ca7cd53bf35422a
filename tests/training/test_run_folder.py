"""A run is resumed only as it was, and replaced only by another."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import keras_yolov3 as yolo
from tests.support import contents

SMALL = {"model": "yolov3-tiny", "width": 0.125, "size": 32, "precision": "float32", "epochs": 1}
V1 = Path(__file__).parents[1] / "stored" / "v1" / "run"


@pytest.fixture
def old(run, tmp_path):
    """A finished run, beside which the user keeps things."""
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "tensorboard" / "other-experiment").mkdir(parents=True)
    for name in "notes.txt", "tensorboard/other-experiment/events.out.tfevents.1.host.1.0.v2":
        (folder / name).write_text("mine")
    return folder


def stop_at(monkeypatch, last):
    begin = yolo.Schedule.on_epoch_begin

    def interrupted(schedule, epoch, logs=None):
        if epoch == last:
            raise KeyboardInterrupt
        begin(schedule, epoch, logs)

    monkeypatch.setattr(yolo.Schedule, "on_epoch_begin", interrupted)


def losses(folder):
    return [float(row["loss"]) for row in csv.DictReader((folder / "log.csv").open())]


def test_a_model_and_a_recipe_alone_are_not_resumed(run, shapes, tmp_path):
    for name in "model.keras", "recipe.yaml":
        shutil.copy(run / name, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(yolo.InputError, match=r"checkpoint\.npz is missing"):
        yolo.train(shapes, tmp_path, resume=True)
    assert contents(tmp_path) == before


def test_the_old_run_stays_until_there_is_a_new_model(old, shapes, monkeypatch):
    before = {path: data for path, data in contents(old).items() if path.name[0] != "."}
    with monkeypatch.context() as patch, pytest.raises(yolo.InputError, match="in epoch 1"):
        patch.setattr(yolo.Schedule, "rate", lambda *_: 1e38)
        yolo.train(shapes, old, **SMALL, overwrite=True)
    assert contents(old).items() >= before.items()

    assert yolo.train(shapes, old, **SMALL, overwrite=True).size == (32, 32)
    kept = [path for path, data in contents(old).items() if before.get(path) == data]
    assert (
        sorted(path.read_text()[:4] for path in kept if path.name != "versions.json")
        == ["mine"] * 2
    )


@pytest.mark.parametrize("name", ["recipe.yaml", "report.html", "model.keras", "model.tflite"])
def test_a_file_that_the_user_changed_is_not_overwritten(old, shapes, name):
    (old / name).write_text("mine")
    before = contents(old)
    with pytest.raises(yolo.InputError, match=rf"{name} is in the way"):
        yolo.train(shapes, old, **SMALL, overwrite=True)
    assert contents(old) == before


def test_a_run_of_version_1_can_be_overwritten(shapes, tmp_path):
    folder = shutil.copytree(V1, tmp_path / "run")
    assert yolo.train(shapes, folder, **SMALL, overwrite=True).size == (32, 32)


def test_in_a_run_of_version_1_another_model_is_not_taken_for_its_own(run, shapes, tmp_path):
    folder = shutil.copytree(V1, tmp_path / "run")
    shutil.copy(run / "model.keras", folder)
    before = contents(folder)
    with pytest.raises(yolo.InputError, match=r"model\.keras is in the way"):
        yolo.train(shapes, folder, resume=True)
    assert contents(folder) == before


def test_resuming_a_finished_run_leaves_the_users_export_and_log(old, shapes):
    yolo.export(old, old / "model.tflite", score=0.3, overwrite=True)
    (old / "log.csv").write_text("mine")
    yolo.train(shapes, old, resume=True)
    assert yolo.Detector(old / "model.tflite").engine.spec.score == 0.3
    assert (old / "log.csv").read_text() == "mine"


def test_a_copy_without_its_ledger_is_still_a_run(old, shapes):
    (old / ".keras-yolov3").unlink()
    assert yolo.train(shapes, old, resume=True).size == (96, 128)


def test_a_second_run_into_the_folder_is_refused(cli, shapes, tmp_path, monkeypatch):
    begin, answers = yolo.Schedule.on_train_begin, []

    def with_a_rival(schedule, logs=None):
        monkeypatch.undo()
        answers.append(cli("train", shapes, "--out", tmp_path, "--resume"))
        begin(schedule, logs)

    monkeypatch.setattr(yolo.Schedule, "on_train_begin", with_a_rival)
    yolo.train(shapes, tmp_path, **SMALL)
    ((status, _, error),) = answers
    assert (status, "Another command is writing" in error) == (2, True)


@pytest.mark.parametrize(
    ("split", "change", "named"),
    [
        ("train", lambda s: s[1:], "train had 48 photos .* now has 47"),
        ("val", lambda s: [replace(s[0], boxes=s[0].boxes + 2), *s[1:]], "val has other labels"),
        ("val", lambda s: [replace(s[0], labels=(s[0].labels + 1) % 3), *s[1:]], "other labels"),
        ("train", lambda s: [replace(s[0], image=s[1].image), *s[1:]], "train has other photos"),
    ],
)
def test_other_data_is_refused_and_the_change_is_named(old, shapes, split, change, named):
    data = yolo.load_dataset(shapes)
    changed = replace(data[split], samples=change(data[split].samples))
    with pytest.raises(yolo.InputError, match=named):
        yolo.train(replace(data, splits={**data.splits, split: changed}), old, resume=True)


def test_a_float16_run_resumes_in_float32_on_moved_data(shapes, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, 1)
        yolo.train(shapes, tmp_path / "run", **SMALL | {"precision": "mixed_float16", "epochs": 2})
    moved = shutil.copytree(shapes, tmp_path / "moved")
    best = yolo.train(moved, tmp_path / "run", resume=True, precision="float32")
    first, second = losses(tmp_path / "run")
    assert second < first
    assert best.compute_dtype == "float32"


def test_a_float16_checkpoint_of_version_1_resumes_in_float32(shapes, tmp_path):
    folder = shutil.copytree(V1, tmp_path / "run")
    with np.load(V1 / "checkpoint.npz") as stored:
        arrays = {key: value for key, value in stored.items() if "optimizer" not in key}
        inner = [value for key, value in stored.items() if "optimizer" in key]
    loss_scaling = [np.int64(0), np.float32(0), np.int32(7), np.float32(2**15)]
    arrays |= {f"optimizer_{i}": value for i, value in enumerate(loss_scaling + inner)}
    np.savez(folder / "checkpoint.npz", **arrays)
    yolo.train(shapes, folder, resume=True)
    assert losses(folder)[-1] == pytest.approx(losses(folder)[-2], rel=0.15)


def test_classes_that_fine_tuning_drops_are_named(cli, run, shapes, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data")
    (data / "data.yaml").write_text("train: train/images\nval: val/images\nnames: [disc, b, c]")
    options = "--model", run, "--size", 32, "--epochs", 1, "--freeze", 1
    _, _, said = cli("train", data, "--out", tmp_path / "new", *options)
    assert "no longer detect 2 of the 3 classes that it starts with: 'square', 'triangle'" in said
    assert "To keep one" in said
    assert not yolo.load_model(tmp_path / "new").get_config()["frozen"]
