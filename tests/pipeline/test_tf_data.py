from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.autograph.impl import api

import keras_yolov3 as yolo
from keras_yolov3.files.images import read_input, read_photo
from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.pipeline.batches import Batches
from tests.support import small_model


@pytest.fixture(scope="module")
def data(shapes):
    return yolo.load_dataset(shapes)


@pytest.fixture(scope="module")
def model(data):
    return small_model(data.class_names, size=128)


def first(pipeline):
    return next(pipeline.as_numpy_iterator())


def own_dataset(split, form, change=lambda *parts: parts):
    """The split as a user's tf.data.Dataset."""
    parts = [change(read_photo(s.image), s.boxes, s.labels) for s in split]
    specs = tuple(tf.TensorSpec((None, *part.shape[1:]), part.dtype) for part in parts[0])
    data = tf.data.Dataset.from_generator(lambda: iter(parts), output_signature=specs)
    if form == "ragged":
        data = data.ragged_batch(5)
    if form == "padded":
        data = data.padded_batch(5, padding_values=(np.uint8(0), -1.0, -1))
    if form == "tuples":
        return data
    return data.map(lambda image, boxes, labels: (image, {"boxes": boxes, "labels": labels}))


def test_validation_sees_what_detection_sees(data, model):
    images, targets = first(yolo.make_pipeline(data["val"], model))
    pixels, placement = read_input(data["val"][0].image, model.size, "letterbox")
    np.testing.assert_array_equal(images[0], pixels)
    boxes = np.unique(targets["boxes"][0][targets["predictors"][0] >= 0], axis=0)
    np.testing.assert_allclose(
        boxes, np.unique(placement.to_input(data["val"][0].boxes), axis=0), atol=1e-3
    )


@pytest.mark.parametrize("form", ["single", "tuples", "ragged", "padded"])
def test_a_users_own_dataset_gives_the_same_batches(data, model, form):
    expected = first(yolo.make_pipeline(data["val"], model))
    own = own_dataset(data["val"], form)
    found = first(yolo.make_pipeline(own, model, augment=False, multi_label=False))
    tf.nest.map_structure(np.testing.assert_array_equal, found, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda image, boxes, labels: (image / 255, boxes, labels), "pixels from 0 to 255"),
        (lambda image, boxes, labels: (image, boxes / 160, labels), "x1, y1, x2, y2 in pixels"),
        (
            lambda image, boxes, labels: (image, boxes / boxes.max() * 1.02, labels),
            "bounding_box_format",
        ),
        (
            lambda image, boxes, labels: (image, boxes[:, [1, 0, 3, 2]], labels),
            "bounding_box_format",
        ),
        (lambda image, boxes, labels: (image, boxes, labels + 3), "labels from 0 to 2"),
    ],
)
def test_a_users_wrong_units_are_refused(data, model, change, message):
    with pytest.raises(Exception, match=message):
        first(yolo.make_pipeline(own_dataset(data["val"], "single", change), model))


@pytest.mark.parametrize("name", ["yxyx", "xywh", "center_xywh", "rel_xyxy", "rel_yxyx"])
@pytest.mark.parametrize("form", ["single", "ragged", "padded"])
def test_boxes_may_be_in_any_of_keras_formats(data, model, name, form):
    def change(image, boxes, labels):
        low, high = boxes[:, :2], boxes[:, 2:]
        boxes = {
            "xywh": np.hstack([low, high - low]),
            "center_xywh": np.hstack([(low + high) / 2, high - low]),
        }.get(name, boxes)
        boxes = boxes / np.float32([160, 120] * 2) if "rel" in name else boxes
        return image, boxes[:, [1, 0, 3, 2]] if "yxyx" in name else boxes, labels

    own = own_dataset(data["val"], form, change)
    _, found = first(yolo.make_pipeline(own, model, bounding_box_format=name, augment=False))
    _, expected = first(yolo.make_pipeline(data["val"], model))
    np.testing.assert_allclose(found["boxes"], expected["boxes"], atol=1e-3)


def test_a_users_own_validation_data_is_not_augmented(data):
    model, own = small_model(data.class_names, size=64), own_dataset(data["val"], "single")
    model.compile(run_eagerly=True)
    default, plain = (yolo.make_pipeline(own, model, augment=a) for a in (None, False))
    logs = model.fit(default, validation_data=default, verbose=0).history
    expected = pytest.approx(model.evaluate(plain, verbose=0, return_dict=True)["loss"])
    assert logs["val_loss"][0] == expected
    assert model.evaluate(default, verbose=0, return_dict=True)["loss"] == expected
    with pytest.raises(yolo.InputError, match="augment=False"):
        model.fit(default, validation_data=default.take(1))


def test_autograph_is_left_nothing_to_complain_of(data, model, monkeypatch):
    own, asked = own_dataset(data["val"], "single"), []
    monkeypatch.setattr(api, "_convert_actual", lambda entity, _: asked.append(entity) or entity)
    first(yolo.make_pipeline(own, model))
    assert not asked


def test_classes_are_matched_by_name(data, model):
    backwards = small_model(data.class_names[::-1], size=128)
    ordinary, reverse = (first(yolo.make_pipeline(data["val"], m))[1] for m in (model, backwards))
    np.testing.assert_array_equal(ordinary["classes"], reverse["classes"][..., ::-1])


@pytest.mark.parametrize("own", [False, True])
def test_epochs_differ_and_a_seed_repeats_them(data, model, own):
    source = own_dataset(data["train"], "single") if own else data["train"]
    one, other = (yolo.make_pipeline(source, model, seed=3) for _ in range(2))
    epoch = first(one)[0]
    np.testing.assert_array_equal(epoch, first(other)[0])
    assert not np.array_equal(epoch, first(one)[0])


def test_machines_share_an_epoch_without_overlap(data):
    batches = Batches(data["train"], (96, 128), "letterbox", 4, Augmentation(), replicas=2)
    halves = [replace(batches, shard=slice(machine, None, 2)) for machine in (0, 1)]
    seen = [index for half in halves for indices, _ in half.next_pass() for index in indices]
    assert [len(half) for half in halves] == [6, 6]
    assert sorted(seen) == list(range(48))


def test_the_cache_keeps_to_its_budget(data):
    batches = Batches(data["train"], (96, 128), "letterbox", 8, None, cache_megabytes=0.2)
    for plan in batches.next_pass():
        batches.load(*plan)
    assert len(batches._cache) == 0.2 * 2**20 // (96 * 128 * 3)


def test_an_epoch_of_crops_has_every_photo_and_their_area(shapes):
    split = yolo.load_dataset(shapes)["train"]
    batches = Batches(split, (96, 128), "letterbox", 4, Augmentation(), crop=64)
    plans = list(batches.next_pass())
    order = np.concatenate([indices for indices, _ in plans])
    assert (len(order), {*order}) == (3 * len(split), {*range(len(split))})
    assert batches.load(*plans[0])[0].shape == (4, 64, 64, 3)


def test_no_tuner_can_hold_up_the_end_of_an_epoch(data, model):
    own = tf.data.Dataset.from_tensors(
        (tf.zeros([32, 32, 3]), {"boxes": [[4.0, 4, 20, 20]], "labels": [0]})
    )
    for source in data["train"], own:
        assert yolo.make_pipeline(source, model).options().autotune.enabled is False
