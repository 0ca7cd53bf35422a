import numpy as np
import pytest

from keras_yolov3.geometry.boxes import giou, iou
from keras_yolov3.geometry.coding import decode_boxes, encode_boxes
from keras_yolov3.geometry.grid import Head, predictor_table
from keras_yolov3.model.decoding import decode, flatten_heads
from tests.support import random_boxes


def test_overlaps_worked_out_on_paper():
    a, b = np.float32([0, 0, 4, 2]), np.float32([2, 1, 6, 3])
    assert float(iou(a, b)) == pytest.approx(2 / 14)
    assert float(giou(a, b)) == pytest.approx(2 / 14 - 4 / 18)
    assert float(iou(a * 0, a * 0)) == 0


@pytest.mark.parametrize("scale_xy", [1.0, 1.2])
def test_encoding_then_decoding_returns_the_box(scale_xy):
    boxes = random_boxes(np.random.default_rng(0), (200,), (96, 128))
    cx, cy = ((boxes[:, :2] + boxes[:, 2:]) / 2 // 16).astype(int).T
    predictors = predictor_table([Head(16, ((30, 20),), scale_xy)], (96, 128))[cy * 8 + cx]
    xy, wh = map(np.asarray, encode_boxes(boxes, predictors))
    t = np.hstack([np.log(xy / (1 - xy)), wh])
    np.testing.assert_allclose(decode_boxes(t, predictors), boxes, atol=1e-3)


def test_one_hot_cell_in_the_last_row_decodes_to_that_cell():
    output = np.full((1, 15, 13, 2, 7), -20, np.float32)  # a 480x416 input
    output[0, 14, 3, 1] = 0, np.log(3), np.log(2), 0, np.log(4), -20, 0
    logits, table = flatten_heads([output.reshape(1, 15, 13, 14)], [Head(32, ((9, 9), (10, 30)))])
    boxes, scores = (np.asarray(part[0]) for part in decode(logits, table))
    row, label = np.unravel_index(scores.argmax(), scores.shape)
    x, y = 3.5 * 32, 14.75 * 32
    np.testing.assert_allclose(boxes[row], [x - 10, y - 15, x + 10, y + 15], atol=1e-3)
    assert (label, scores.max()) == (1, pytest.approx(0.8 * 0.5))
