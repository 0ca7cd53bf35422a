import csv
import json
import random
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import keras
import numpy as np
import pytest

import keras_yolov3 as yolo
from keras_yolov3.training import train
from keras_yolov3.training.checkpoint import Checkpoint
from tests.support import small_model

SMALL = {"model": "yolov3-tiny", "width": 0.125, "size": 64, "precision": "float32"}


def log(folder):
    with (folder / "log.csv").open() as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


def test_the_run_folder_holds_the_best_model_and_how_it_was_made(run, shapes):
    assert yolo.evaluate(run / "model.keras", shapes).ap == pytest.approx(
        max(row["val_ap"] for row in log(run)), abs=1e-4
    )
    assert [row["epoch"] for row in log(run)] == list(range(1, 25))
    recipe = yolo.Recipe.from_file(run / "recipe.yaml")
    assert (recipe.batch_size, recipe.loss["box"], recipe.size) == (4, "giou", (96, 128))
    assert json.loads((run / "versions.json").read_text())["keras"] == keras.__version__
    assert (run / "model.keras").stat().st_size < 1.2 * (run / "model.tflite").stat().st_size


def test_a_run_that_lost_its_checkpoint_is_not_started_again(run, shapes, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoint.npz"))
    with pytest.raises(yolo.InputError, match=r"checkpoint\.npz is missing"):
        yolo.train(shapes, copy, resume=True)
    assert (copy / "model.keras").read_bytes() == (run / "model.keras").read_bytes()


def test_a_photo_that_vanishes_is_named(shapes, tmp_path, monkeypatch):
    data = shutil.copytree(shapes, tmp_path / "data")
    monkeypatch.setattr(
        yolo.Schedule, "on_train_begin", vanish(data / "train/images/train_007.jpg")
    )
    with pytest.raises(yolo.InputError, match=r"train_007\.jpg cannot be read"):
        yolo.train(data, tmp_path / "run", **SMALL, epochs=1)


def vanish(photo, begin=yolo.Schedule.on_train_begin):
    return lambda schedule, logs: (begin(schedule, logs), photo.unlink())


def test_a_run_killed_at_a_random_moment_resumes_to_the_same_end(shapes, tmp_path):
    small_model().save(tmp_path / "start.keras")
    recipe = yolo.Recipe(
        **SMALL,
        weights=str(tmp_path / "start.keras"),
        loss={"box_weight": 3},
        epochs=8,
        freeze=1,
        augmentation=yolo.Augmentation(mosaic=1),
        mosaic_until=0.5,
    )
    (tmp_path / "recipe.yaml").write_text(recipe.to_yaml())
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    command = [
        sys.executable,
        "-m",
        "keras_yolov3",
        "train",
        shapes,
        "--out",
        killed,
        "--config",
        tmp_path / "recipe.yaml",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Epoch 2" in line)
        time.sleep(random.Random(0).uniform(0, 0.4))
        process.send_signal(signal.SIGKILL)
    assert 2 <= len(Checkpoint.read(killed / "checkpoint.npz").history) < 8

    yolo.train(shapes, killed, config=recipe, resume=True)
    yolo.train(shapes, whole, config=recipe)
    for key in "loss", "learning_rate":
        assert [row[key] for row in log(killed)] == pytest.approx(
            [row[key] for row in log(whole)], rel=1e-3
        )
    assert not list(killed.glob(".partial*"))


def test_divergence_stops_the_run_and_keeps_the_last_good_model(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(
        yolo.Schedule, "rate", lambda _, progress: 1e-3 if progress <= 0.5 else 1e38
    )
    with pytest.raises(yolo.InputError, match=r"diverged in epoch 2: .*loss.* at step \d.*--lr"):
        yolo.train(shapes, tmp_path, **SMALL, epochs=2)
    assert len(log(tmp_path)) == 1
    assert all(np.isfinite(weights).all() for weights in yolo.load_model(tmp_path).get_weights())


def test_minutes_hold_the_whole_schedule(shapes, tmp_path, monkeypatch):
    def clock(schedule):
        steps = int(schedule.model.optimizer.iterations)
        return steps and 9.0 + steps  # ten seconds for the first step, and one for each other

    monkeypatch.setattr(yolo.Schedule, "elapsed", clock)
    monkeypatch.setattr(train, "time", SimpleNamespace(monotonic=iter([104, 107]).__next__))
    validation = 3.75
    pace = train.Pace(1, validation / len(yolo.load_dataset(shapes)["val"]))
    monkeypatch.setattr(train.Pace, "of", lambda *_: pace)
    rates = []
    note = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, logs: rates.append(float(note.model.optimizer.learning_rate))
    )
    yolo.train(shapes, tmp_path, **SMALL, minutes=1, since=100, batch_size=4, callbacks=[note])
    # 7 seconds are spent, and twice the 3 of setting up and twice the validation are to come.
    assert [row["seconds"] for row in log(tmp_path)] == [21, 33, 41]
    assert np.argmax(rates) == 4, "the warm-up is a tenth of the 29.5 seconds after the first step"
    assert log(tmp_path)[-1]["learning_rate"] == pytest.approx(0.02 * 1e-3)  # a sprint's peak


def test_fine_tuning_keeps_what_was_learnt_and_names_stay_text(cli, run, shapes, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data")
    names = ["disc", "<script>alert(1)</script>", "=1+1 ../x $\\frac$"]
    (data / "data.yaml").write_text(
        f"train: train/images\nval: val/images\nnames: {json.dumps(names)}"
    )
    status, out, err = cli(
        "train",
        data,
        "--model",
        run / "model.keras",
        "--epochs",
        1,
        "--freeze",
        1,
        "--multi-label",  # two of the classes are new, and one epoch leaves them second guesses
        "--out",
        tmp_path / "run",
    )
    assert (status, out.splitlines()[-4].startswith("all classes")) == (0, True)
    assert "outputs of 1 of 3 classes (disc)" in err
    assert log(tmp_path / "run")[0]["val_ap50"] > 0.5
    old, new = yolo.load_model(run), yolo.load_model(tmp_path / "run")
    np.testing.assert_array_equal(
        old.blocks()[0].norm.moving_mean, new.blocks()[0].norm.moving_mean
    )

    page = (tmp_path / "run" / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count("<img") == page.count('src="data:') > 0
    assert "=1+1" not in (tmp_path / "run" / "log.csv").read_text()
    assert yolo.Detector(tmp_path / "run" / "model.tflite").class_names == tuple(names)


def test_train_takes_a_model_callbacks_and_patience(run, shapes, tmp_path, capsys):
    start, seen = yolo.load_model(run, size=64), []
    start.backbone.trainable = False
    before = start.get_weights()

    def flat(epoch, logs):
        seen.append(logs["val_ap"])
        logs.update(val_ap=0.5, mine=epoch)

    callback = keras.callbacks.LambdaCallback(on_epoch_end=flat)
    best = yolo.train(shapes, tmp_path, model=start, callbacks=[callback], patience=2, epochs=9)
    assert [row["mine"] for row in log(tmp_path)] == [0, 1, 2]
    assert (min(seen) > 0, best.size) == (True, (64, 64))
    assert Checkpoint.read(tmp_path / "checkpoint.npz").finished
    np.testing.assert_equal(start.get_weights(), before)
    np.testing.assert_array_equal(best.blocks()[0].kernel, start.blocks()[0].kernel)
    assert not np.array_equal(best.blocks()[15].kernel, start.blocks()[15].kernel)
    assert "all classes" in capsys.readouterr().out


def test_the_parts_work_in_a_users_own_fit(shapes, tmp_path):
    data = yolo.load_dataset(shapes)
    model = small_model(data.class_names)
    model.compile(keras.optimizers.Adam(gradient_accumulation_steps=2))
    keep = keras.callbacks.ModelCheckpoint(
        tmp_path / "best.keras", "val_ap", mode="max", save_best_only=True
    )
    logs = model.fit(
        yolo.make_pipeline(data["train"], model, 4),
        validation_data=yolo.make_pipeline(data["val"], model),
        callbacks=[yolo.Schedule(1e-2), yolo.MeanAveragePrecision(data["val"]), keep],
        epochs=3,
        verbose=0,
    ).history
    assert logs["loss"][-1] < logs["loss"][0]
    assert {"val_loss", "val_box_loss", "val_ap50", "learning_rate"} <= set(logs)
    assert yolo.evaluate(tmp_path / "best.keras", data).ap == pytest.approx(
        max(logs["val_ap"]), abs=1e-4
    )
