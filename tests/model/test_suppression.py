import numpy as np
import pytest
import tensorflow as tf

from keras_yolov3.geometry.grid import Head
from keras_yolov3.model.decoding import decode, flatten_heads
from keras_yolov3.model.suppression import detect_batch, suppress
from keras_yolov3.spec import Spec
from tests.support import assert_same, random_boxes
from tools.opencv_peer import suppressed


def spec(classes, **changes):
    names = tuple(map(str, range(classes)))
    return Spec(
        class_names=names, size=(96, 128), resize="stretch", anchors=(), masks=(), **changes
    )


def test_overlapping_objects_of_different_classes_both_survive():
    boxes = np.float32([[10, 10, 50, 50], [11, 11, 51, 51], [12, 10, 50, 50]])
    found = suppress(boxes, np.float32([[0.9, 0], [0, 0.8], [0.7, 0]]), spec(2, max_detections=4))
    assert found.num_detections == 2
    assert found.labels.numpy().tolist() == [0, 1, 0, 0]
    np.testing.assert_allclose(found.scores, [0.9, 0.8, 0, 0])
    np.testing.assert_array_equal(found.boxes, [*boxes[:2], [0] * 4, [0] * 4])


@pytest.mark.parametrize("classes", [1, 3, 80])
def test_it_equals_opencv_over_every_pair(classes):
    rng = np.random.default_rng(classes)
    boxes, scores = random_boxes(rng, (300,), (96, 128)), rng.random((300, classes), np.float32)
    found = suppress(boxes, scores, spec(classes, score=0.3))
    centred = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
    assert_same(found[:3], suppressed(centred, scores, 0.3), pixels=1e-3, score=0)


def test_a_batch_equals_its_images_alone_and_may_hold_an_empty_one():
    heads, settings = [Head(16, ((20, 30), (50, 40)))], spec(2, score=0.2)
    output = np.random.default_rng(0).normal(-1, 2, (3, 6, 8, 14)).astype(np.float32)
    output[1] = -20
    batch = detect_batch([tf.constant(output)], heads, settings)
    logits, table = flatten_heads([output], heads)
    assert batch.num_detections[1] == 0 < batch.num_detections[2]
    for image in range(3):
        for together, alone in zip(
            batch, suppress(*decode(logits[image], table), settings), strict=True
        ):
            np.testing.assert_allclose(together[image], alone, atol=1e-4)
