"""The tf.data pipeline that `model.fit` takes."""

import tensorflow as tf

from keras_yolov3.data.augmentation import Augmentation
from keras_yolov3.data.batches import CACHE_MEGABYTES, Batches
from keras_yolov3.data.dataset import Split
from keras_yolov3.data.sizing import is_multi_label
from keras_yolov3.data.streams import ARRAY_TYPES, stream_batches
from keras_yolov3.data.targets import Assignment, TargetEncoder
from keras_yolov3.errors import InputError
from keras_yolov3.model.yolov3 import ONE_LABEL, YOLOv3


def make_pipeline(
    data: Split | tf.data.Dataset,
    model: YOLOv3,
    batch_size: int = 8,
    *,
    augment: Augmentation | bool | None = None,
    assignment: Assignment | None = None,
    multi_label: bool | None = None,
    seed: int = 0,
    cache_megabytes: float = CACHE_MEGABYTES,
) -> tf.data.Dataset:
    """Batches of uint8 images at the model's size, with their encoded targets.

    Args:
        data: A dataset's split, or your own elements of `(image, {"boxes", "labels"})`: RGB from
            0 to 255, boxes as x1, y1, x2, y2 in pixels, and label −1 for padding.
        model: Its size, anchors and classes decide the targets.
        augment: Whether, or how, to shuffle and augment. By default all but `val` and `test` are.
        assignment: Which predictors answer for an object.
        multi_label: Whether an object may have several labels. If not, a model that is fitted to
            these batches reports each object once. A split shows which by itself. Your own
            elements cannot be read ahead, so for them the default is that it may.
        cache_megabytes: How much memory a split's resized photos may take.
    """
    if augment is None:
        augment = not isinstance(data, Split) or data.name not in ("val", "test")
    augmentation = Augmentation() if augment is True else augment or None
    if isinstance(data, tf.data.Dataset):
        arrays = stream_batches(data, model.spec, batch_size, augmentation, seed)
    elif isinstance(data, Split):
        split, resize = data.relabelled(model.class_names), model.spec.resize
        batches = Batches(
            split, model.size, resize, batch_size, augmentation, seed, cache_megabytes
        )
        arrays = split_batches(batches)
    else:
        raise InputError(
            f'Expected a split such as data["train"] or a tf.data.Dataset, got {data!r}.'
        )
    if multi_label is None:
        multi_label = not isinstance(data, Split) or is_multi_label(data)
    return with_targets(arrays, model, assignment or Assignment(), multi_label)


def split_batches(batches: Batches) -> tf.data.Dataset:
    """Make the batches on several threads. Decoding and OpenCV both release Python's lock."""
    signature = tf.TensorSpec([None], tf.int64), tf.TensorSpec([3], tf.int64)
    plans = tf.data.Dataset.from_generator(batches.next_pass, output_signature=signature)
    plans = plans.apply(tf.data.experimental.assert_cardinality(len(batches)))
    return plans.map(
        lambda *plan: tf.numpy_function(batches.load, plan, ARRAY_TYPES), tf.data.AUTOTUNE
    )


def with_targets(
    arrays: tf.data.Dataset, model: YOLOv3, assignment: Assignment, multi_label: bool
) -> tf.data.Dataset:
    """Replace each batch's boxes and labels with the targets of the model's loss."""
    encoder = TargetEncoder(model.heads, model.size, len(model.class_names), assignment)

    @tf.autograph.experimental.do_not_convert
    def encode(images: tf.Tensor, boxes: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, dict]:
        boxes, labels = (
            tf.ensure_shape(boxes, [None, None, 4]),
            tf.ensure_shape(labels, [None, None]),
        )
        marks = {} if multi_label else {ONE_LABEL: tf.ones(tf.shape(labels)[:1], tf.bool)}
        return tf.ensure_shape(images, [None, *model.size, 3]), encoder(boxes, labels) | marks

    options = tf.data.Options()
    options.autotune.ram_budget = 2**28  # or tf.data buffers up to half of the machine's memory
    return arrays.map(encode).prefetch(2).with_options(options)
