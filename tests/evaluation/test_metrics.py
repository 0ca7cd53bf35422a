import json
from dataclasses import replace

import pytest

import keras_yolov3 as yolo
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.evaluation.scoring import Scoring
from tests.support import found, sample

NAMES = ("cat", "dog")
A, B, C = [0, 0, 50, 50], [100, 100, 200, 200], [300, 300, 340, 340]


def coco_metrics(*arguments):
    return Scoring(*arguments).metrics


def test_the_published_figures_for_cocos_sample_results(shared):
    truth, results = (
        json.loads((shared / "coco-results" / name).read_text())
        for name in ("ground_truth.json", "detections.json")
    )
    results = results["annotations"] if isinstance(results, dict) else results
    labels = {category["id"]: label for label, category in enumerate(truth["categories"])}
    names = tuple(category["name"] for category in truth["categories"])

    def columns(records, image, *keys):
        own = [record for record in records if record["image_id"] == image["id"]]
        boxes = [[x, y, x + w, y + h] for x, y, w, h in (record["bbox"] for record in own)]
        return (
            boxes,
            [labels[r["category_id"]] for r in own],
            *([r[key] for r in own] for key in keys),
        )

    images = sorted(truth["images"], key=lambda image: image["id"])
    samples = [sample(*columns(truth["annotations"], image, "iscrowd")) for image in images]
    parts = [columns(results, image, "score") for image in images]
    metrics = coco_metrics(
        Split("val", names, samples), [found(b, s, k, names) for b, k, s in parts]
    )
    assert (metrics.ap, metrics.ap50, metrics.ap75) == pytest.approx(
        (0.503647, 0.696973, 0.571667), abs=1e-4
    )


@pytest.mark.parametrize(
    ("flag", "extra", "ap"),
    [
        ("crowd", [110, 110, 130, 130], 1.0),
        ("difficult", B, 1.0),
        ("difficult", [110, 110, 130, 130], 0.5),  # unlike a crowd, it does not excuse a part of it
        ("difficult", C, 0.5),
    ],
)
def test_crowds_and_difficult_objects_are_ignored_each_in_its_way(flag, extra, ap):
    split = Split("val", NAMES, [sample([A, B], [0, 0], **{flag: [False, True]})])
    metrics = coco_metrics(split, [found([extra, A], [0.9, 0.8], [0, 0])])
    assert metrics.ap == pytest.approx(ap)
    assert list(metrics.per_class) == ["cat"]


def test_no_detections_score_zero_and_no_objects_are_an_error():
    assert coco_metrics(Split("val", NAMES, [sample(A, [0])]), [found([], [], [])]).ap == 0
    with pytest.raises(yolo.InputError, match="no objects"):
        coco_metrics(Split("val", NAMES, [sample([], [])]), [found(A, [0.5], [0])])


def test_more_than_a_hundred_objects_can_all_be_found():
    boxes = [[3 * n, 0, 3 * n + 2, 9] for n in range(150)]
    split = Split("val", NAMES, [sample(boxes, [0] * 150)])
    assert coco_metrics(split, [found(boxes, [0.9] * 150, [0] * 150)], 200).ap == pytest.approx(1)


def test_class_order_does_not_matter_and_a_mismatch_is_named(run, shapes):
    split, detector = yolo.load_dataset(shapes)["val"], yolo.Detector(run / "model.tflite", 0.005)
    metrics = yolo.evaluate(detector, split)
    assert metrics.ap50 > 0.8
    assert (
        yolo.evaluate(detector, split.relabelled(["Triangle", "other", "disc", "square"]))
        == metrics
    )
    other = yolo.evaluate(detector, Split("val", ("ball", "square", "triangle"), split.samples))
    assert (other.only_in_data, other.only_in_model) == (("ball",), ("disc",))


def test_a_photo_that_is_cut_off_is_left_out(run, shapes, tmp_path, caplog):
    split = yolo.load_dataset(shapes)["val"]
    (tmp_path / "cut.jpg").write_bytes(split[0].image.read_bytes()[:1000])
    flawed = replace(split, samples=[*split, replace(split[0], image=tmp_path / "cut.jpg")])
    whole = yolo.evaluate(run / "model.tflite", split)
    left_out = (str(tmp_path / "cut.jpg"),)
    assert yolo.evaluate(run / "model.tflite", flawed) == replace(whole, left_out=left_out)
    assert "cut.jpg" in caplog.text
