import json

import pytest

import keras_yolov3 as yolo
from keras_yolov3.evaluation.scoring import Scoring


def test_train_stores_the_best_threshold_on_val(cli, run, shapes, photos, saved_model):
    everything = yolo.Detector(run, 0.005)
    chosen = Scoring.of(everything, yolo.load_dataset(shapes)["val"]).best_threshold
    assert chosen != 0.25
    for model in run, run / "model.tflite", saved_model, everything:
        assert yolo.Detector(model).spec.score == chosen
    assert yolo.evaluate(run / "model.tflite", shapes).score == chosen
    lines = cli("detect", run / "model.tflite", *photos, "--json")[1].splitlines()
    expected = [(found.scores > chosen).sum() for found in everything(photos)]
    assert [len(json.loads(line)["detections"]) for line in lines] == expected


@pytest.mark.parametrize(
    ("format", "name"), [("tflite", "m.tflite"), ("onnx", "m.onnx"), ("darknet", "darknet")]
)
def test_a_threshold_travels_in_every_format(format, name, run, photos, tmp_path):
    path = yolo.export(run, tmp_path / name, format, threshold=0.61).path
    scores = [score for found in yolo.Detector(path, 0.01)(photos) for score in found.scores]
    reported = [score for found in yolo.Detector(path)(photos) for score in found.scores]
    assert reported == [score for score in scores if score > 0.61] != scores


def test_a_model_for_new_classes_has_no_threshold_yet(run):
    own = yolo.load_model(run).spec.threshold
    assert yolo.load_model(run, class_names=["disc"]).spec.threshold == own
    assert yolo.load_model(run, class_names=["disc", "ring"]).spec.threshold == 0.25
