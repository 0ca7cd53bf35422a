from dataclasses import replace

import numpy as np

import keras_yolov3 as yolo
from keras_yolov3.inspection.tilting import tilted_scores


def test_a_label_follows_its_object_through_the_tilts(run, shapes):
    """A disc looks the same at any tilt, so only a label that is left behind can miss it."""
    detector, train = yolo.Detector(run / "model.tflite", 0.005), yolo.load_dataset(shapes)["train"]
    disc = train.class_names.index("disc")

    def of_discs(samples):
        return np.vstack([tilted_scores(detector, s)[s.labels == disc] for s in samples])

    scores = of_discs(train)
    assert np.mean(scores.argmax(axis=1) == disc) > 0.8
    elsewhere = of_discs(replace(s, boxes=s.boxes + np.float32([30, 0, 30, 0])) for s in train)
    assert np.median(elsewhere[:, disc]) < np.median(scores[:, disc]) / 5
