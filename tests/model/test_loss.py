import math

import numpy as np
import pytest
import tensorflow as tf

from keras_yolov3.geometry.grid import Head
from keras_yolov3.model import YOLOLoss
from keras_yolov3.pipeline.targets import Assignment, TargetEncoder
from tests.model.slow_loss import image_loss
from tests.support import random_boxes

SIZE = 64, 96
HEADS = [
    Head(32, ((50, 40), (70, 60))),
    Head(16, ((17, 30), (33, 21))),
    Head(8, ((6, 7), (12, 10))),
]
LN2 = math.log(2)


def loss_of(layer, assignment, outputs, boxes, labels, heads=HEADS, size=SIZE, classes=3):
    targets = TargetEncoder(heads, size, classes, assignment)(
        tf.constant(boxes), tf.constant(labels)
    )
    flat = [tf.constant(output.reshape(*output.shape[:3], -1)) for output in outputs]
    return float(layer(targets, flat, heads=heads))


def batch(seed):
    """An empty image, an ordinary one with a box that has two labels, and a crowded one."""
    rng = np.random.default_rng(seed)
    boxes, labels = random_boxes(rng, (3, 120), SIZE), rng.integers(0, 3, (3, 120), np.int32)
    labels[0], labels[1, 6:], labels[1, 2] = -1, -1, -1
    boxes[1, 1], labels[1, :2] = boxes[1, 0], (0, 2)
    shapes = [(3, SIZE[0] // head.stride, SIZE[1] // head.stride, 2, 8) for head in HEADS]
    return [rng.normal(0, 0.7, shape).astype(np.float32) for shape in shapes], boxes, labels


def on_paper(layer, assignment):
    """All logits are zero, in a 2x2 grid of one 32x32 anchor. The box is 32x16, at (40, 16)."""
    outputs, boxes = [np.zeros((1, 2, 2, 1, 7), np.float32)], np.float32([[[24, 8, 56, 24]]])
    return loss_of(layer, assignment, outputs, boxes, [[1]], [Head(32, ((32, 32),))], (64, 64), 2)


def test_the_paper_loss_worked_out_on_paper():
    layer, k = YOLOLoss.paper(), 2 - 512 / 4096
    terms = [k * (2 * LN2 + LN2**2 / 2), 4 * LN2, 2 * LN2]
    assert on_paper(layer, Assignment.paper()) == pytest.approx(sum(terms))
    assert [float(metric.result()) for metric in layer.metrics] == pytest.approx(terms)


def test_the_default_loss_worked_out_on_paper():
    giou = 384 / 1152 - (1280 - 1152) / 1280
    expected = 5 * (1 - giou) + 4 * LN2 + 0.5 * (1 + 4 * 0.5) * 2 * LN2
    assert on_paper(YOLOLoss(), Assignment()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("seed", "changes", "match"),
    [
        (0, {}, "shape"),
        (1, {}, "shape"),
        (2, {"box": "squared"}, "shape"),
        (3, {"objectness": "iou"}, "shape"),
        (4, {"ignore": "anchor", "ignore_iou": 0.2}, "shape"),
        (5, {}, "placed"),
    ],
)
def test_each_setting_equals_a_slow_loop(seed, changes, match):
    outputs, boxes, labels = batch(seed)
    layer, expected = YOLOLoss.paper(**changes), []
    settings = {key: layer.settings[key] for key in ("box", "objectness", "ignore", "ignore_iou")}
    for image in range(3):
        objects = {}
        for (x1, y1, x2, y2), label in zip(boxes[image].tolist(), labels[image], strict=True):
            if label >= 0:
                objects.setdefault(((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1), []).append(
                    label
                )
        logits = [output[image].tolist() for output in outputs]
        expected.append(image_loss(logits, HEADS, SIZE, objects.items(), **settings, match=match))
    found = loss_of(layer, Assignment.paper(match), outputs, boxes, labels)
    assert found == pytest.approx(np.mean(expected), rel=2e-5)


@pytest.mark.parametrize(("balance", "rare_weight"), [(0, 1), (0.5, 5 / 3), (1, 5 / 2)])
def test_a_rare_class_weighs_more(balance, rare_weight):
    """Four objects of one class fit their anchors exactly. One of another class is half as high."""
    boxes = np.float32([[[32 * i, 0, 32 * i + 32, 32] for i in range(4)] + [[128, 8, 160, 24]]])
    outputs, layer = [np.zeros((1, 1, 5, 1, 7), np.float32)], YOLOLoss(balance=balance)
    heads, labels = [Head(32, ((32, 32),))], [[0, 0, 0, 0, 1]]
    loss_of(layer, Assignment(), outputs, boxes, labels, heads, (32, 160), 2)
    assert float(layer.metrics[0].result()) == pytest.approx(5 * rare_weight * 0.5 / 5, rel=1e-5)


@pytest.mark.parametrize(("logit", "weight"), [(-9, 2.5), (0, 1.5), (math.log(3), 1), (9, 0.5)])
def test_classes_weigh_more_while_they_are_confused(logit, weight):
    """The right class has that logit, and the wrong one zero."""
    outputs, layer = [np.zeros((1, 1, 1, 1, 7), np.float32)], YOLOLoss()
    outputs[0][..., 6] = logit
    boxes, heads = np.float32([[[0, 0, 32, 32]]]), [Head(32, ((32, 32),))]
    loss_of(layer, Assignment(), outputs, boxes, [[1]], heads, (32, 32), 2)
    cost = LN2 + np.logaddexp(0, -logit)
    assert float(layer.metrics[2].result()) == pytest.approx(weight * cost, rel=1e-3)


def test_a_batch_costs_the_mean_of_its_images():
    outputs, boxes, labels = batch(6)

    def loss(images):
        parts = [output[images] for output in outputs], boxes[images], labels[images]
        return loss_of(YOLOLoss.paper(), Assignment.paper(), *parts)

    assert loss([1, 2]) == pytest.approx((loss([1]) + loss([2])) / 2, rel=1e-5)


def test_a_batch_of_background_costs_only_objectness():
    outputs, boxes, labels = batch(7)
    expected = sum(np.logaddexp(0, output[..., 4]).sum() for output in outputs)
    assert loss_of(YOLOLoss(), Assignment(), outputs, boxes[:, :0], labels[:, :0]) == pytest.approx(
        expected, rel=1e-5
    )


def test_the_terms_and_the_heads_each_add_up_to_the_loss():
    layer = YOLOLoss(log_heads=3)
    total = loss_of(layer, Assignment(), *batch(8))
    logged = [float(metric.result()) for metric in layer.metrics]
    assert min(logged) > 0
    assert [sum(logged[:3]), sum(logged[3:])] == pytest.approx([total, total], rel=1e-5)
