import numpy as np
import pytest
import tensorflow as tf

from keras_yolov3.geometry.anchors import shape_iou
from keras_yolov3.geometry.grid import Head
from keras_yolov3.pipeline.examples import CROWD
from keras_yolov3.pipeline.targets import Assignment, TargetEncoder
from tests.support import random_boxes

SIZE = 320, 416
HEADS = [
    Head(32, ((120, 90), (200, 200))),
    Head(16, ((40, 60), (60, 40))),
    Head(8, ((12, 14), (25, 22))),
]


def encode(boxes, labels, **settings):
    """One image's positives as rows of the predictor table, boxes and classes; its background."""
    encoder = TargetEncoder(HEADS, SIZE, 3, Assignment(**settings))
    batch = encoder(tf.constant([boxes], tf.float32), tf.constant([labels]))
    found = {key: value[0].numpy() for key, value in batch.items()}
    real = found["predictors"] >= 0
    table = encoder.table[found["predictors"][real], :5]
    return table, found["boxes"][real], found["classes"][real], found["background"]


def test_positives_are_similar_anchors_in_the_cell_and_in_a_near_neighbour():
    table, *_, background = encode([[74, 13, 124, 67]], [0], reach=0.1)  # centred on 99, 40
    own, left = [[6, 2, 40, 60, 16], [6, 2, 60, 40, 16]], [[5, 2, 40, 60, 16], [5, 2, 60, 40, 16]]
    assert table.tolist() == own + left
    assert (~background).sum() == 4


@pytest.mark.parametrize("count", [101, 1000])
def test_every_object_is_used_and_its_best_anchor_is_a_positive(count):
    boxes = random_boxes(np.random.default_rng(count), (count,), SIZE)
    table, found, *_ = encode(boxes.tolist(), [1] * count)
    assert set(map(tuple, found)) == set(map(tuple, boxes))
    anchors = np.array([(*anchor, head.stride) for head in HEADS for anchor in head.anchors])
    best = anchors[shape_iou(boxes[:, 2:] - boxes[:, :2], anchors[:, :2]).argmax(axis=1)]
    cells = (boxes[:, :2] + boxes[:, 2:]) / 2 // best[:, 2:]
    assert set(map(tuple, np.hstack([cells, best]))) <= set(map(tuple, table))


@pytest.mark.parametrize(("side", "strides"), [(40, [32, 16, 8]), (80, [32, 16])])
def test_only_an_object_too_small_for_its_head_takes_more_than_two_anchors(side, strides):
    heads = [Head(32 >> i, ((side - 4 * i, side - 4 * i),)) for i in range(3)]
    encoder = TargetEncoder(heads, SIZE, 1, Assignment(reach=0))
    found = encoder(tf.constant([[[0.0, 0, side, side]]]), tf.constant([[0]]))["predictors"].numpy()
    assert encoder.table[found[found >= 0], 4].tolist() == strides


def test_two_objects_that_want_one_predictor_get_one_each():
    table, boxes, *_ = encode([[2, 2, 14, 16], [2.5, 2, 14.5, 15]], [0, 1], ratio=1, reach=0)
    assert table[:, 2:4].tolist() == [[12, 14], [25, 22]]
    assert boxes[:, 0].tolist() == [2, 2.5]


def test_a_box_with_two_labels_is_one_object_and_padding_may_stand_anywhere():
    box = [2, 2, 14, 16]
    _, boxes, classes, _ = encode(
        [[50, 50, 90, 90], box, [9, 9, 9, 30], box], [-1, 0, 1, 2], ratio=1, reach=0
    )
    assert (boxes.tolist(), classes.tolist()) == ([box], [[1, 0, 1]])


def test_a_crowd_is_neither_object_nor_background():
    table, *_, background = encode([[0, 0, 64, 32]], [CROWD])
    assert len(table) == 0
    assert (~background).sum() == 2 * (2 + 8 + 32)


def test_the_encoder_is_one_graph_with_no_python_and_no_loop():
    encoder = tf.function(TargetEncoder(HEADS, SIZE, 3, Assignment()).__call__)
    specs = tf.TensorSpec([None, None, 4]), tf.TensorSpec([None, None], tf.int32)
    kinds = {op.type for op in encoder.get_concrete_function(*specs).graph.get_operations()}
    assert "UnsortedSegmentMax" in kinds
    assert not [kind for kind in kinds if "PyFunc" in kind or "While" in kind]
