"""A user's own `tf.data.Dataset`, wherever a split can be used."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from keras_yolov3.files.images import read_photo
from tests.support import small_model


@pytest.fixture(scope="module")
def val(shapes):
    return yolo.load_dataset(shapes)["val"]


def as_tfds(split):
    def elements():
        for s in split:
            objects = {"bbox": s.boxes[:, [1, 0, 3, 2]] / (s.size * 2), "label": s.labels}
            yield {"image": read_photo(s.image), "objects": objects, "image/filename": s.name}

    objects = {"bbox": tf.TensorSpec([None, 4]), "label": tf.TensorSpec([None], tf.int64)}
    image, name = tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([], tf.string)
    signature = {"image": image, "objects": objects, "image/filename": name}
    return tf.data.Dataset.from_generator(elements, output_signature=signature)


def as_keras_cv(split):
    """Ragged batches, float pixels, float classes, and boxes as `rel_yxyx`."""

    def renamed(element):
        objects = element["objects"]
        boxes = {"boxes": objects["bbox"], "classes": tf.cast(objects["label"], tf.float32)}
        return {"images": tf.cast(element["image"], tf.float32), "bounding_boxes": boxes}

    return as_tfds(split).map(renamed).ragged_batch(5)


FORMS = [(as_tfds, {}), (as_keras_cv, {"bounding_box_format": "rel_yxyx"})]


@pytest.mark.parametrize(("form", "options"), FORMS)
def test_it_trains_and_scores_as_its_split_does(run, val, form, options):
    model = small_model(val.class_names)
    own, plain = (
        yolo.make_pipeline(form(val), model, augment=False, **options),
        yolo.make_pipeline(val, model),
    )
    np.testing.assert_allclose(*(next(iter(p))[1]["boxes"] for p in (own, plain)), atol=1e-3)
    own, plain = (
        yolo.evaluate(run / "model.tflite", d, **o) for d, o in [(form(val), options), (val, {})]
    )
    assert (own.images, own.ap) == (12, pytest.approx(plain.ap, abs=1e-3))


def test_it_validates(run, val):
    callback, logs = yolo.MeanAveragePrecision(as_tfds(val)), {}
    callback.set_model(yolo.load_model(run))
    callback.on_train_begin()
    callback.on_epoch_end(0, logs)
    assert logs["val_ap"] == pytest.approx(yolo.evaluate(run, val).ap, abs=1e-3)


def test_it_calibrates_int8_but_cannot_be_scored_if_endless(run, val, tmp_path):
    report = yolo.export(run, tmp_path / "m.tflite", quantize="int8", data=as_tfds(val))
    assert report.ap_after > report.ap_before - 0.05 > 0.4
    with pytest.raises(yolo.InputError, match="for ever"):
        yolo.evaluate(report.path, tf.data.Dataset.from_tensors(next(iter(as_tfds(val)))).repeat())


@pytest.mark.parametrize("name", ["xyxy", "rel_yxyx", "center_xywh"])
def test_boxes_follow_their_pixels_through_keras_layers(name):
    pixels = np.zeros((96, 128, 3), np.uint8)
    pixels[20:50, 30:70] = 255
    own = tf.data.Dataset.from_tensors((pixels, [[30.0, 20, 70, 50]], [1])).repeat(16)
    layers = [
        keras.layers.RandomFlip(bounding_box_format=name, seed=0),
        keras.layers.RandomTranslation(0.1, 0.1, "constant", bounding_box_format=name, seed=0),
    ]
    seen = set()
    for images, targets in yolo.make_pipeline(own, small_model(), augment=layers):
        for image, boxes in zip(images.numpy(), targets["boxes"].numpy(), strict=True):
            ys, xs = np.nonzero(image[..., 0] > 127)
            seen.add(box := (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1))
            np.testing.assert_allclose(boxes[0], box, atol=1.01)
    assert len(seen) > 8


def test_a_layer_that_does_not_know_of_boxes_is_refused(val):
    with pytest.raises(yolo.InputError, match="bounding_box_format"):
        yolo.make_pipeline(val, small_model(val.class_names), augment=keras.layers.RandomFlip())


def test_a_slice_of_a_split_is_a_split(run, val):
    assert yolo.evaluate(run / "model.tflite", val[::3]).images == 4
    assert yolo.fit_anchors(val[:6], size=128, k=4).shape == (4, 2)


@pytest.mark.parametrize(("augment", "lengths"), [(True, [11, 11]), (False, [11, 1])])
def test_only_training_fills_the_last_batch(val, augment, lengths):
    batches = yolo.make_pipeline(as_tfds(val), small_model(val.class_names), 11, augment=augment)
    assert [len(images) for images, _ in batches] == lengths
