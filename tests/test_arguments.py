"""An argument has its documented effect and no other, or is refused."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from tests.support import small_model


@pytest.fixture(scope="module")
def given(run, shapes, photos):
    data = yolo.load_dataset(shapes)
    model = small_model(data.class_names, size=32)
    model.compile()
    own = tf.data.Dataset.from_tensors((np.zeros((9, 9, 3), np.uint8), [[1.0, 1, 5, 5]], [0]))
    batches = yolo.make_pipeline(data["val"], model)
    return SimpleNamespace(
        run=run, file=run / "model.tflite", photo=photos[0], data=data, val=data["val"],
        model=model, own=own, batches=batches,
    )  # fmt: skip


def test_a_detector_leaves_its_engine_as_it_was(given):
    engine = yolo.Detector(given.file).engine
    before = engine.spec
    assert yolo.Detector(engine, 0.9, resize="stretch").spec.score == 0.9
    assert engine.spec == before


def test_another_resize_mode_is_given_to_a_copy(given):
    copy = yolo.load_model(given.model, resize="stretch")
    assert (given.model.spec.resize, copy.spec.resize) == ("letterbox", "stretch")
    np.testing.assert_equal(copy.get_weights(), given.model.get_weights())


REFUSED = {
    "sample_weight": lambda g: g.model.fit(g.batches.map(lambda x, y: (x, y, tf.ones(8)))),
    "class_weight": lambda g: g.model.fit(g.batches, class_weight={0: 2.0}),
    "batch_size": lambda g: g.model.fit(g.batches, batch_size=2),
    "loss_weights": lambda g: small_model().compile(loss_weights=[1, 2]),
    "width": lambda g: yolo.YOLOv3(["a"], g.model.plan, 0.5, anchors=g.model.anchors),
    "cfg": lambda g: yolo.load_model(g.model, cfg="other.cfg"),
    "threads": lambda g: yolo.Detector(g.model, threads=1),
    "1 or more threads": lambda g: yolo.Detector(g.file, threads=0),
    "one or more classes": lambda g: yolo.Detector(g.file, classes=[]),
    "photo of size": lambda g: yolo.Detector(g.file)(g.photo).draw(np.zeros((9, 9, 3), np.uint8)),
    "split": lambda g: yolo.evaluate(g.file, g.val, "test"),
    "images": lambda g: yolo.evaluate(g.file, g.data, images="elsewhere"),
    "data_format": lambda g: yolo.load_dataset("ram://shards", data_format="voc"),
    "decay": lambda g: yolo.Schedule(decay="step"),
    "warmup": lambda g: yolo.Schedule(warmup=100),
    "flip": lambda g: yolo.make_pipeline(g.val, g.model, augment=yolo.Augmentation(flip=50)),
    "match": lambda g: yolo.make_pipeline(g.val, g.model, assignment=yolo.Assignment("size")),
    "bounding_box_format": lambda g: yolo.make_pipeline(g.val, g.model, bounding_box_format="yxyx"),
    "cache_megabytes": lambda g: yolo.make_pipeline(g.own, g.model, cache_megabytes=10),
    "resumed or overwritten": lambda g: yolo.train(g.data, g.run, resume=True, overwrite=True),
    "output_boost": lambda g: yolo.train(
        g.data,
        "out",
        model="yolov3-tiny",
        width=0.1,
        size=32,
        epochs=1,
        optimizer="sgd",
        output_boost=5,
    ),
}


@pytest.mark.parametrize("named", REFUSED)
def test_what_would_be_ignored_is_refused(given, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(yolo.InputError, match=named):
        REFUSED[named](given)
