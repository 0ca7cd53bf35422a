import numpy as np
import pytest
import tensorflow as tf

from keras_yolov3.architecture.spec import REPEAT_IOU, Spec
from keras_yolov3.geometry.grid import Head
from keras_yolov3.geometry.overlap import pairwise_iou
from keras_yolov3.model.decoding import decode, flatten_heads
from keras_yolov3.model.suppression import MAX_CANDIDATES, detect_batch, suppress
from tests.support import assert_same, random_boxes
from tools.opencv_peer import suppressed


def spec(classes, **changes):
    names = tuple(map(str, range(classes)))
    return Spec(
        class_names=names, size=(96, 128), resize="stretch", anchors=(), masks=(), **changes
    )


def test_overlapping_objects_of_different_classes_both_survive():
    boxes = np.float32([[10, 10, 50, 50], [11, 11, 51, 51], [12, 10, 50, 50]])
    found = suppress(
        boxes[None], np.float32([[[0.9, 0], [0, 0.8], [0.7, 0]]]), spec(2, max_detections=4)
    )
    assert found.num_detections == 2
    assert found.labels.numpy().tolist() == [0, 1, 0, 0]
    np.testing.assert_allclose(found.scores, [0.9, 0.8, 0, 0])
    np.testing.assert_array_equal(found.boxes, [*boxes[:2], [0] * 4, [0] * 4])


@pytest.mark.parametrize("classes", [1, 3, 80])
def test_it_equals_opencv_over_every_pair(classes):
    rng = np.random.default_rng(classes)
    boxes, scores = random_boxes(rng, (300,), (96, 128)), rng.random((300, classes), np.float32)
    found = suppress(boxes[None], scores[None], spec(classes, score=0.3))
    centred = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
    assert_same(found[:3], suppressed(centred, scores, 0.3), pixels=1e-3, score=0)


def test_one_object_gets_one_class_and_its_neighbour_another():
    boxes = np.float32([[[10, 10, 50, 50], [11, 11, 51, 51], [20, 10, 60, 50]]])  # IoU 0.9 and 0.6
    scores = np.float32([[[0.9, 0.5, 0], [0, 0.8, 0], [0, 0, 0.7]]])
    found = suppress(boxes, scores, spec(3, max_detections=3, multi_label=False))
    assert (found.num_detections, found.labels.numpy().tolist()) == (2, [0, 2, 0])
    np.testing.assert_allclose(found.scores, [0.9, 0.7, 0])
    np.testing.assert_array_equal(found.boxes, [*boxes[0, ::2], [0] * 4])


@pytest.mark.parametrize("classes", [1, 3, 80])
@pytest.mark.parametrize("most", [2, 100])
def test_one_label_an_object_equals_a_slow_loop(classes, most):
    rng = np.random.default_rng(classes)
    boxes, scores = random_boxes(rng, (400,), (96, 128)), rng.random((400, classes), np.float32)
    labels, overlap = scores.argmax(1), pairwise_iou(boxes, boxes)
    within, across = [], []
    for i in np.argsort(-scores.max(1)):
        if all(overlap[i, j] <= 0.45 for j in within if labels[j] == labels[i]):
            within.append(i)
            across += [i] if all(overlap[i, across] <= REPEAT_IOU) else []
    found = suppress(
        boxes[None], scores[None], spec(classes, max_detections=most, multi_label=False)
    )
    np.testing.assert_array_equal(found.boxes, boxes[across[:most]])
    np.testing.assert_array_equal(found.labels, labels[across[:most]])


def test_candidates_are_bounded_and_the_best_are_kept(monkeypatch):
    heads, settings, counts = [Head(2, ((20, 30), (50, 40)))], spec(80), []
    output = np.random.default_rng(0).normal(1, 1, (1, 48, 64, 170)).astype(np.float32)
    logits, table = flatten_heads([output], heads)
    unbounded, nms = suppress(*decode(logits, table), settings), tf.raw_ops.NonMaxSuppressionV4
    monkeypatch.setattr(
        tf.raw_ops, "NonMaxSuppressionV4", lambda **k: counts.append(len(k["scores"])) or nms(**k)
    )
    found = detect_batch([tf.constant(output)], heads, settings)
    assert counts == [MAX_CANDIDATES]
    assert MAX_CANDIDATES < 2**18 < len(table) * 80
    np.testing.assert_array_equal(found.boxes[0], unbounded.boxes)


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_batch_equals_its_images_alone_and_may_hold_an_empty_one(multi_label):
    heads, settings = [Head(16, ((20, 30), (50, 40)))], spec(2, score=0.2, multi_label=multi_label)
    output = np.random.default_rng(0).normal(-1, 2, (3, 6, 8, 14)).astype(np.float32)
    output[1] = -20
    batch = detect_batch([tf.constant(output)], heads, settings)
    logits, table = flatten_heads([output], heads)
    assert batch.num_detections[1] == 0 < batch.num_detections[2]
    for image in range(3):
        for together, alone in zip(
            batch, suppress(*decode(logits[image][None], table), settings), strict=True
        ):
            np.testing.assert_allclose(together[image], alone, atol=1e-4)
