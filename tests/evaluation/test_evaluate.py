import json
import shutil

import pytest

import keras_yolov3 as yolo


@pytest.mark.parametrize("name", ["model.keras", "model.tflite"])
def test_a_detector_and_its_file_score_alike(run, shapes, name):
    detector = yolo.Detector(run / name, 0.9)
    assert yolo.evaluate(detector, shapes) == yolo.evaluate(run / name, shapes)
    assert detector.spec.score == 0.9


def test_options_beside_a_detector_count_or_are_refused(run, shapes):
    file = run / "model.tflite"
    for options in {"score": 0.85}, {"classes": ["disc"]}, {"resize": "stretch"}:
        assert yolo.evaluate(yolo.Detector(file), shapes, **options) == yolo.evaluate(
            file, shapes, **options
        )
    assert yolo.evaluate(file, shapes, score=0.85).ap < yolo.evaluate(file, shapes).ap
    with pytest.raises(yolo.InputError, match=r"made with iou 0\.45"):
        yolo.evaluate(yolo.Detector(file), shapes, iou=0.7)


def test_an_exports_high_threshold_is_named_beside_its_ap(run, shapes, tmp_path):
    high = yolo.export(run, tmp_path / "m.tflite", score=0.4).path
    assert "Only scores over 0.4" in str(yolo.evaluate(high, shapes))
    assert "Only scores" not in str(yolo.evaluate(run / "model.tflite", shapes))


def test_images_that_are_not_scored_are_counted_and_named(cli, run, shapes, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data")
    cut, junk, gone, *_ = sorted(data.glob("val/images/*"))
    cut.write_bytes(cut.read_bytes()[:1500])
    junk.write_text("no image")
    gone.unlink()
    result = json.loads(cli("evaluate", run / "model.tflite", data, "--json")[1])
    assert result["images"] == 9
    assert sorted(name.split("val_")[-1][:3] for name in result["left_out"]) == [
        "000",
        "001",
        "002",
    ]
    assert "3 of 12 images could not be read" in cli("evaluate", run / "model.tflite", data)[1]


def test_the_shared_classes_are_scored_and_the_rest_are_named(cli, run, shapes):
    whole = yolo.evaluate(run / "model.tflite", shapes)
    part = yolo.evaluate(run / "model.tflite", yolo.load_dataset(shapes, rename={"disc": "ring"}))
    assert part.per_class == {name: whole.per_class[name] for name in ("square", "triangle")}
    assert (part.only_in_data, part.only_in_model) == (("ring",), ("disc",))
    printed = cli("evaluate", run / "model.tflite", shapes, "--rename", "disc=ring")[1]
    assert "the model lacks them: 'ring'" in printed and "the data lacks them: 'disc'" in printed
    none = "--rename", "disc=ring", "--classes", "ring"
    assert "lacks: 'ring'" in cli("evaluate", run / "model.tflite", shapes, *none)[2]
