import numpy as np
import pytest
import supervision as sv
from hypothesis import given
from hypothesis import strategies as st
from supervision.metrics import AveragingMethod, F1Score, Precision, Recall

import keras_yolov3 as yolo
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.evaluation.confusion import rates
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.evaluation.threshold import THRESHOLDS
from tests.support import found, sample

NAMES = ("cat", "dog")


def box(x, shift=0):
    return [x + shift, 0, x + shift + 40, 40]


def assert_as_in_supervision(scoring):
    truth = [sv.Detections(s.boxes, class_id=s.labels) for s in scoring.split]
    kept = [f[f.scores > scoring.threshold].to_supervision() for f in scoring.detections]
    matrix = sv.ConfusionMatrix.from_detections(kept, truth, list(scoring.split.class_names), 0)
    np.testing.assert_array_equal(scoring.confusion.matrix, matrix.matrix)
    return kept, truth


def test_the_figures_are_supervisions_on_real_detections(fastest, shared):
    split = yolo.load_dataset(shared / "coco128")["train"]
    scoring = Scoring.of(yolo.Detector(fastest, 0.005), split)
    pair, metrics = assert_as_in_supervision(scoring), scoring.metrics
    assert metrics.f1 > 0.3
    for kind, name, ours in [
        (Precision, "precision_at_50", metrics.precision),
        (Recall, "recall_at_50", metrics.recall_at_score),
        (F1Score, "f1_50", metrics.f1),
    ]:
        theirs = kind(averaging_method=AveragingMethod.MICRO).update(*pair).compute()
        assert ours == pytest.approx(getattr(theirs, name))


@given(st.integers(0, 10**6), st.floats(0.05, 0.9))
def test_the_confusion_is_supervisions_in_any_huddle(seed, threshold):
    rng = np.random.default_rng(seed)
    objects, boxes = (rng.uniform(0, 15, (n, 4)) + box(0) for n in rng.integers(1, 9, 2))
    split = Split("val", NAMES, [sample(objects, rng.integers(2, size=len(objects)))])
    detections = found(boxes, rng.random(len(boxes)), rng.integers(2, size=len(boxes)))
    assert_as_in_supervision(Scoring(split, [detections], threshold=threshold))


def test_the_kinds_of_error_on_paper():
    """Four cats and a dog. The dog is found, so each cat's figure counts half."""
    split = Split("val", NAMES, [sample(list(map(box, range(0, 500, 100))), [0, 0, 0, 0, 1])])
    rows = [
        ([0, 300, 40, 340], 0.9, 0),  # background
        (box(0), 0.8, 0),  # right
        (box(0, 2), 0.7, 0),  # a repeat
        (box(100, 20), 0.6, 0),  # loose: IoU 1/3
        (box(400), 0.95, 1),  # right
        (box(200), 0.5, 1),  # a wrong class, and the cat at 300 is missed
    ]
    scoring = Scoring(split, [found(*zip(*rows, strict=True))])
    errors = scoring.coco.errors()
    counts = {kind: count for kind, (count, _) in errors.items()}
    assert counts == {"class": 1, "box": 1, "both": 0, "repeat": 1, "background": 1, "miss": 1}
    assert len(rows) == 2 + sum(counts.values()) - counts["miss"]
    assert len(split[0].labels) == 2 + counts["class"] + counts["box"] + counts["miss"]

    # Of COCO's 101 recalls, 26 reach a quarter, 34 a third, and 51 a half.
    cats = 26 * (1 / 2) / 101
    mended = {"background": 26 / 101, "repeat": cats, "both": cats, "miss": 34 * (1 / 2) / 101}
    mended |= {"box": 51 * (2 / 4) / 101, "class": (26 * (1 / 2) + 25 * (2 / 5)) / 101}
    assert scoring.metrics.ap50 == pytest.approx((cats + 1) / 2)
    assert {kind: lost for kind, (_, lost) in errors.items()} == pytest.approx(
        {kind: (ap - cats) / 2 for kind, ap in mended.items()}
    )
    assert scoring.confusion.matrix.tolist() == [[1, 1, 2], [0, 1, 0], [3, 0, 0]]
    metrics = scoring.metrics
    assert (metrics.precision, metrics.recall_at_score, metrics.f1) == (2 / 6, 2 / 5, 4 / 11)


def test_crowds_and_difficult_objects_are_no_mistakes():
    flags = {"crowd": [False, True, False], "difficult": [False, False, True]}
    split = Split("val", NAMES, [sample([box(0), [100, 0, 300, 99], box(400)], [0] * 3, **flags)])
    scoring = Scoring(split, [found([box(0), box(150), box(400)], [0.9] * 3, [0] * 3)])
    assert (scoring.metrics.f1, scoring.confusion.per_image.tolist()) == (1, [0])


@pytest.mark.parametrize(("wrong", "right", "middle"), [(0.2, 0.8, 0.5), (0.02, 0.2, 0.11)])
def test_the_threshold_is_midway_between_wrong_and_right(wrong, right, middle):
    split = Split("val", NAMES, [sample(box(0), [0])])
    scoring = Scoring(split, [found([box(0), box(99)], [right, wrong], [0, 0])])
    assert scoring.best_threshold == pytest.approx(middle, abs=0.04)
    assert Scoring(split, [found([], [], [])]).best_threshold == 0.25


def test_the_curve_of_f1_meets_the_figure_at_each_threshold(run, shapes):
    scoring = Scoring.of(
        yolo.Detector(run / "model.tflite", 0.005), yolo.load_dataset(shapes)["val"]
    )
    curve = rates(scoring.counts_by_threshold.sum(axis=1))[:, 2]
    for at in 0, 30, 80:
        other = Scoring(scoring.split, scoring.detections, threshold=THRESHOLDS[at])
        assert curve[at] == pytest.approx(other.metrics.f1)


@pytest.mark.parametrize("photos", [50, 1600])
def test_the_interval_is_the_binomial_one_where_ap_is_a_share(photos):
    """Half of the objects are found and nothing is wrong, so AP is the share that is found."""
    split = Split("val", NAMES, [sample(box(0), [0])] * photos)
    scoring = Scoring(split, [found(box(0), [0.9], [0]), found([], [], [])] * (photos // 2))
    assert scoring.coco.margins()[1] == pytest.approx(1.96 * 0.5 / photos**0.5, rel=0.2)
