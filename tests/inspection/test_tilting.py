from dataclasses import replace

import numpy as np

import keras_yolov3 as yolo
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.inspection.tilting import doubts, tilted_scores
from tests.support import sample


def test_a_label_follows_its_object_through_the_tilts(run, shapes):
    """A disc looks the same at any tilt, so only a label that is left behind can miss it."""
    detector, train = yolo.Detector(run / "model.tflite", 0.005), yolo.load_dataset(shapes)["train"]
    disc = train.class_names.index("disc")

    def of_discs(samples):
        return np.vstack([tilted_scores(detector, s).mean(0)[s.labels == disc] for s in samples])

    scores = of_discs(train)
    assert np.mean(scores.argmax(axis=1) == disc) > 0.8
    elsewhere = of_discs(replace(s, boxes=s.boxes + np.float32([30, 0, 30, 0])) for s in train)
    assert np.median(elsewhere[:, disc]) < np.median(scores[:, disc]) / 5


def test_a_view_that_turns_one_class_into_another_casts_no_doubt():
    labels = np.arange(20) % 2
    named = np.stack([labels] * 4 + [1 - labels] * 4)  # upside down, a six is a nine
    labels[0] = 1
    split = Split("train", ("six", "nine"), [sample([[0, 0, 9, 9]] * 20, labels)])
    ((rivals, shares),) = doubts([0.9 * np.eye(2)[named]], split)
    assert rivals[0] == 0
    assert shares[0] > 0.8
    assert shares[1:].max() < 0.15


def test_a_second_label_of_an_object_is_no_rival(run, shapes):
    detector, train = yolo.Detector(run / "model.tflite", 0.005), yolo.load_dataset(shapes)["train"]
    photo = max(train, key=lambda s: tilted_scores(detector, s)[0, 0, s.labels[0]])
    twice = photo.only(np.array([0, 0]))
    twice = replace(twice, labels=(twice.labels + np.arange(2)) % 3)
    as_first, as_second = tilted_scores(detector, twice)[0, :, photo.labels[0]]
    assert as_first > 0.3
    assert as_second == 0
