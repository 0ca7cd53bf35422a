"""An object is reported once, unless the training data has several labels on a box."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import is_multi_label
from keras_yolov3.files.images import read_photo
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.inference.engines.engine import unpadded
from keras_yolov3.inference.tiling import detect_tiled
from tests.support import sample, small_model


def repeats(detections):
    return sum((np.triu(pairwise_iou(d.boxes, d.boxes), 1) > 0.7).sum() for d in detections)


def labelled_twice(split):
    def twice(s):
        arrays = {
            name: np.concatenate([getattr(s, name)] * 2) for name in ("boxes", "crowd", "difficult")
        }
        return replace(s, labels=np.concatenate([s.labels, (s.labels + 1) % 3]), **arrays)

    return replace(split, samples=[twice(s) for s in split])


def test_no_format_repeats_an_object(run, saved_model, int8_file, photos):
    for model in run, run / "model.tflite", int8_file, saved_model:
        assert repeats(yolo.Detector(model, 0.005)(photos)) == 0
    assert repeats([detect_tiled(yolo.Detector(run, 0.005), p, 96) for p in photos]) == 0
    assert repeats(yolo.Detector(run, 0.005, multi_label=True)(photos)) > 10


def test_nor_once_boxes_are_cut_back_to_a_narrow_photo(run, saved_model, photos):
    strips = [read_photo(photo)[top : top + 14] for photo in photos for top in (20, 50, 80)]
    assert repeats(yolo.Detector(run / "model.tflite", 0.005)(strips)) == 0
    loaded = tf.saved_model.load(str(saved_model))
    served = unpadded(**loaded.signatures["serving_pixels"](tf.constant(np.stack(strips))))
    assert repeats(SimpleNamespace(boxes=boxes) for boxes, _, _ in served) == 0


def test_an_export_records_the_option(cli, run, photos, tmp_path):
    assert cli("export", run, "--out", tmp_path / "m.tflite", "--multi-label")[0] == 0
    assert repeats(yolo.Detector(tmp_path / "m.tflite", 0.005)(photos)) > 10
    status, _, errors = cli("detect", tmp_path / "m.tflite", photos[0], "--no-multi-label")
    assert status == 2
    assert "Export it again" in errors


def test_darknet_weights_keep_their_independent_classes(fastest):
    assert yolo.load_model(fastest).spec.multi_label


@pytest.mark.parametrize(
    ("second", "photos", "crowd", "expected"),
    [
        ([10, 10, 90, 90], 1, False, True),
        ([12, 8, 88, 93], 1, False, True),  # drawn twice
        ([30, 30, 90, 90], 1, False, False),
        ([10, 10, 90, 90], 1, True, False),
        ([10, 10, 90, 90], 100, False, False),  # one slip
    ],
)
def test_what_counts_as_several_labels(second, photos, crowd, expected):
    both = sample([[10, 10, 90, 90], second], [0, 1], crowd=[False, crowd])
    apart = sample([[10, 10, 90, 90], [200, 200, 300, 300]], [0, 1])
    assert is_multi_label(Split("train", ("a", "b"), [both, *[apart] * photos])) == expected


@pytest.mark.parametrize("name", ["bccd", "cards", "aquarium"])
def test_real_data_has_one_label_a_box(shared, name):
    assert not is_multi_label(yolo.load_dataset(shared / name)["train"])


def test_a_plain_fit_records_what_its_data_has(shapes):
    split = yolo.load_dataset(shapes)["train"]
    model = small_model(split.class_names, size=64)
    model.compile(run_eagerly=True)
    for data, option, expected in [
        (split, None, False),
        (labelled_twice(split), None, True),
        (labelled_twice(split), False, False),
        (split, True, True),
    ]:
        model.fit(yolo.make_pipeline(data, model, 2, multi_label=option).take(1), verbose=0)
        assert yolo.YOLOv3.from_config(model.get_config()).spec.multi_label == expected


def test_train_keeps_independent_classes_for_data_that_has_them(run, shapes, tmp_path):
    data = yolo.load_dataset(shapes)
    data = replace(data, splits={"train": labelled_twice(data["train"]), "val": data["val"]})
    yolo.train(data, tmp_path, model=run / "model.keras", epochs=1, size=64, lr=1e-3)
    assert yolo.Detector(tmp_path / "model.tflite").spec.multi_label
    assert yolo.Recipe.from_file(tmp_path / "recipe.yaml").multi_label
