"""What `train` chooses when it is not told."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from keras_yolov3.darknet.presets import PRESETS
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import long_side_for
from keras_yolov3.training import start
from keras_yolov3.training.checkpoint import Checkpoint
from keras_yolov3.training.defaults import settled
from tests.support import sample, small_model


@pytest.fixture(scope="module")
def model():
    return small_model(["a"], size=(384, 512))


def photos(count, side=40, size=(384, 512)):
    return Split("train", ("a",), [sample([[0, 0, side, side]], [0], size=size)] * count)


def settle(model, count=200, ap50=0.0, side=40, source="yolov3", **given):
    recipe = yolo.Recipe(model=source, **given)
    return settled(recipe, model, photos(count, side), tf.distribute.get_strategy(), ap50)


@pytest.mark.parametrize(
    ("count", "given", "expected"),
    [
        (200, {"epochs": 3}, (4, 10, 0, 0.05, 5)),
        (200, {"epochs": 20}, (4, 1, 0, 0.05, 5)),
        (200, {"epochs": 40}, (6, 1, 0.5, 0.11, 7.1)),
        (200, {"epochs": 80}, (8, 1, 1, 0.25, 10)),
        (200, {"epochs": 80, "weight_decay": 0, "loss": {"box_weight": 2}}, (8, 1, 1, 0, 2)),
        (200, {"epochs": 80, "source": "old.keras"}, (8, 1, 1, 0.05, 5)),
        (2000, {"epochs": 80}, (8, 1, 1, 0.05, 5)),
    ],
)
def test_defaults_follow_the_length_of_the_run(model, count, given, expected):
    recipe = settle(model, count, crop=0, **given)
    found = recipe.batch_size, recipe.output_boost, recipe.augmentation.mosaic, recipe.weight_decay
    assert (*found, recipe.loss["box_weight"]) == expected


def test_a_trained_starts_crops_get_no_mosaic(model):
    assert settle(model, source="old.keras", epochs=80, crop=256).augmentation.mosaic == 0


@pytest.mark.parametrize("source", ["yolov3", "old.keras"])
def test_one_more_epoch_changes_little(model, source):
    recipes = [settle(model, 50, source=source, epochs=epochs) for epochs in range(10, 100)]
    rows = [
        [r.lr, r.output_boost, r.weight_decay, r.augmentation.scale, 0.5 + r.augmentation.mosaic]
        for r in recipes
    ]
    assert np.abs(np.diff(np.log(rows), axis=0)).max() < 0.2
    assert np.ptp(np.log(rows), axis=0).max() > 0.7


@pytest.mark.parametrize(
    ("boxes", "ap50", "lr"),
    [(10, 0.7, 1e-4), (10, 0.25, 4.5e-4), (45, 0.7, 4.5e-4), (200, 0.7, 2e-3)],
)
def test_a_skilled_start_is_tuned_gently_only_on_few_boxes(model, boxes, ap50, lr):
    given = {"source": "old.keras", "epochs": 300}
    default = settle(model, boxes, ap50, **given)
    assert default.lr == lr
    assert settle(model, boxes, ap50, lr=lr, **given) == default


@pytest.mark.parametrize(
    ("source", "side", "epochs", "crop"),
    [
        ("old.keras", 40, 80, 256),
        ("old.keras", 300, 80, 384),
        ("old.keras", 384, 80, 480),
        ("yolov3", 40, 20, 256),
        ("yolov3", 40, 40, 384),
        ("yolov3", 40, 80, 0),
    ],
)
def test_crops_hold_the_objects_and_grow_with_a_run_from_scratch(model, source, side, epochs, crop):
    assert settle(model, side=side, source=source, epochs=epochs).crop == crop


@pytest.mark.parametrize(("epochs", "frozen"), [(5, 7), (9, 6), (20, 5), (80, 5), (400, 0)])
def test_a_longer_run_freezes_less(model, epochs, frozen):
    assert settle(model, source="old.keras", epochs=epochs).frozen_layers == frozen


@pytest.mark.parametrize(
    ("photo", "box", "long_side"),
    [(1664, 400, 416), (1664, 96, 624), (1664, 20, 832), (160, 50, 160), (160, 5, 320)],
)
def test_small_objects_get_pixels_and_small_photos_are_not_blown_up(photo, box, long_side):
    assert long_side_for(photos(3, box, (photo, photo)), 416, 832) == pytest.approx(
        long_side, abs=1
    )


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty preset cache, on a machine that reaches no host."""
    monkeypatch.setenv("KERAS_YOLOV3_CACHE", str(folder := tmp_path / "cache"))
    for name, preset in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(preset, hosts=("http://127.0.0.1:9/",)))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return folder


@pytest.mark.parametrize(("cpu", "name"), [(True, "yolov3-tiny"), (False, "yolov3")])
def test_offline_it_starts_from_scratch_and_says_where_the_files_go(
    cache, monkeypatch, caplog, cpu, name
):
    monkeypatch.setattr(start, "cpu_only", lambda: cpu)
    assert start.default_model(yolo.Recipe()) == name
    files = (str(cache / f"yolo-fastest-1.1-xl.{suffix}") for suffix in ("weights", "cfg"))
    assert all(file in caplog.text for file in files)
    assert ("yolov3.weights" in caplog.text) != cpu


@pytest.mark.parametrize("given", [{"width": 1}, {"weights": "darknet53.conv.74"}])
def test_a_width_or_a_backbone_means_darknet_53(cache, caplog, given):
    assert (start.default_model(yolo.Recipe(**given)), caplog.text) == ("yolov3", "")


def test_the_default_start_is_pretrained_and_its_first_layers_stay(
    cache, fastest, shapes, tmp_path, cli
):
    shutil.copytree(fastest.parent, cache, ignore=shutil.ignore_patterns("*.names"))
    status, _, err = cli("train", shapes, "--out", tmp_path / "run", "--epochs", 12)
    assert (status, "Starting from yolo-fastest-xl-coco" in err) == (0, True)
    old, new = yolo.load_model("yolo-fastest-xl-coco"), yolo.load_model(tmp_path / "run")
    assert (old.class_names[3], new.size) == ("motorcycle", (192, 256))
    for index, block in new.blocks().items():
        assert np.array_equal(block.kernel, old.blocks()[index].kernel) == (index < 59)
    assert yolo.evaluate(tmp_path / "run" / "model.tflite", shapes).ap50 > 0.6
    assert yolo.load_model("yolo-fastest-coco").size == (320, 320)


def test_the_start_is_kept_if_no_epoch_beats_it(run, shapes, tmp_path, caplog):
    yolo.train(shapes, tmp_path, model=run, epochs=1, lr=0.3)
    checkpoint = Checkpoint.read(tmp_path / "checkpoint.npz")
    assert checkpoint.history[0]["val_ap"] < checkpoint.start_ap
    assert "No epoch beat" in caplog.text
    assert "before epoch 1" in (tmp_path / "report.html").read_text()
    for kept in yolo.load_model(tmp_path), yolo.train(shapes, tmp_path, resume=True):
        np.testing.assert_equal(kept.get_weights(), yolo.load_model(run).get_weights())
