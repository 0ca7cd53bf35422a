"""`nms_kind=greedynms` is run as plain NMS. This measures what that changes."""

import numpy as np

import keras_yolov3 as yolo
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.geometry.overlap import pairwise_iou


def as_alexeyab(found):
    """Suppress within each class by IoU - (d / c)^0.6, of squared centre distance and diagonal."""
    kept = np.ones(len(found), bool)
    for i, box in enumerate(found.boxes):
        if kept[i]:
            rivals = i + 1 + np.flatnonzero(found.labels[i + 1 :] == found.labels[i])
            others = found.boxes[rivals]
            d = ((others[:, :2] + others[:, 2:] - box[:2] - box[2:]) ** 2).sum(1) / 4
            c = ((np.maximum(others, box)[:, 2:] - np.minimum(others, box)[:, :2]) ** 2).sum(1)
            kept[rivals] &= pairwise_iou(box[None], others)[0] - (d / c) ** 0.6 <= 0.45
    return found[kept][:100]


def test_the_difference_is_as_the_manual_states(shared, fastest):
    model = yolo.load_model(fastest)
    split = yolo.load_dataset(shared / "coco128")["val"].relabelled(model.class_names)
    photos = [sample.photo for sample in split]
    ours = yolo.Detector(model, 0.005)(photos)
    candidates = yolo.Detector(model, 0.005, iou=1, max_detections=1000).each(photos)
    theirs = [as_alexeyab(found) for found in candidates]
    figures = [
        (metrics.ap, metrics.ap50, sum((found.scores > 0.25).sum() for found in side) / 1000)
        for side in (ours, theirs)
        for metrics in [Scoring(split, side).metrics]
    ]
    np.testing.assert_allclose(figures, [(0.229, 0.451, 0.724), (0.231, 0.448, 0.772)], atol=0.002)
