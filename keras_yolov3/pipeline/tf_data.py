"""The tf.data pipeline that `model.fit` takes."""

from collections.abc import Sequence
from typing import TypeAlias

import keras
import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.hardware import cores
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import is_multi_label
from keras_yolov3.errors import InputError, checked, refuse
from keras_yolov3.geometry.resize import Size
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.marks import AUGMENTED_UNASKED, label_marks, with_plain_twin
from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.pipeline.batches import CACHE_MEGABYTES, Batches
from keras_yolov3.pipeline.elements import BoxFormat, as_written
from keras_yolov3.pipeline.keras_layers import augmented_by
from keras_yolov3.pipeline.streams import ARRAY_TYPES, stream_batches
from keras_yolov3.pipeline.targets import Assignment, TargetEncoder

Augment: TypeAlias = Augmentation | keras.Layer | Sequence[keras.Layer] | bool


def make_pipeline(
    data: Split | tf.data.Dataset,
    model: YOLOv3,
    batch_size: int = 8,
    *,
    bounding_box_format: BoxFormat | None = None,
    augment: Augment | None = None,
    assignment: Assignment | None = None,
    multi_label: bool | None = None,
    seed: int = 0,
    cache_megabytes: float | None = None,
) -> tf.data.Dataset:
    """Batches of uint8 images at the model's size, with their encoded targets.

    Args:
        data: A dataset's split, or your own elements of `(image, {"boxes", "labels"})`: RGB from
            0 to 255, and label −1 for padding. TFDS's and KerasCV's dictionaries are read too.
        model: Its size, anchors and classes decide the targets.
        bounding_box_format: That of your own boxes, by Keras's name for it, such as `rel_yxyx`.
            The default is x1, y1, x2, y2 in pixels, or TFDS's own for its dictionaries.
        augment: Whether, or how, to shuffle and augment: an `Augmentation`, or Keras's layers. By
            default a split is unless it is `val` or `test`, and your own elements are unless the
            model validates on them.
        assignment: Which predictors answer for an object.
        multi_label: Whether an object may have several labels. If not, a model that is fitted to
            these batches reports each object once. A split shows which by itself. Your own
            elements cannot be read ahead, so for them the default is that it may.
        cache_megabytes: How much memory a split's resized photos may take (2,048).

    Returns:
        A dataset of `(images, targets)` for the model's `fit`.

    Raises:
        InputError: If the data has a class that the model lacks. Inside the pipeline, TensorFlow
            wraps it in its own error if your pixels, boxes or labels cannot be right.

    Example:
        >>> data = yolo.load_dataset("photos")
        >>> model = yolo.YOLOv3(data.class_names, "yolov3-tiny", width=0.25)
        >>> flip = keras.layers.RandomFlip("horizontal", bounding_box_format="xyxy")
        >>> batches = yolo.make_pipeline(data["train"], model, augment=flip)
    """
    if not isinstance(data, Split | tf.data.Dataset):
        raise InputError(
            f'Expected a split such as data["train"] or a tf.data.Dataset, got {data!r}.'
        )
    if batch_size < 1:
        raise InputError(f"Expected a batch size of 1 or more, got {batch_size}.")
    assignment = checked(assignment or Assignment(), Assignment)
    if isinstance(data, Split):
        refuse(
            "a split knows its own boxes",
            bounding_box_format=None if bounding_box_format == "xyxy" else bounding_box_format,
        )
        data = data.relabelled(model.class_names)
        multi_label = is_multi_label(data) if multi_label is None else multi_label
        augment = data.name not in ("val", "test") if augment is None else augment
    else:
        refuse("only a split is cached. Use `cache` on yours", cache_megabytes=cache_megabytes)
    cache = CACHE_MEGABYTES if cache_megabytes is None else cache_megabytes

    def build(augment: Augment, *marks: str) -> tf.data.Dataset:
        own, layers = _augmenters(augment)
        if isinstance(data, Split):
            resize = model.spec.resize
            arrays = split_batches(Batches(data, model.size, resize, batch_size, own, seed, cache))
        else:
            arrays = stream_batches(data, bounding_box_format, model.spec, batch_size, own, seed)
        if layers:
            arrays = augmented_by(layers, arrays, model.size)
        return with_targets(
            arrays, model, model.size, assignment, marks + label_marks(multi_label is not False)
        )

    if augment is None:
        return with_plain_twin(build(True, AUGMENTED_UNASKED), build(False))
    return build(augment)


def _augmenters(augment: Augment) -> tuple[Augmentation | None, list[keras.Layer]]:
    """Ours, which also shuffles, and then Keras's layers."""
    if isinstance(augment, keras.Layer | list | tuple):
        layers = [augment] if isinstance(augment, keras.Layer) else list(augment)
        return Augmentation(flip=0, scale=0, shift=0, colour=0), layers
    if not augment:
        return None, []
    return Augmentation() if augment is True else checked(augment, Augmentation), []


def split_batches(batches: Batches) -> tf.data.Dataset:
    """Make the batches on several threads. Decoding and OpenCV both release Python's lock."""

    def next_pass() -> list[np.ndarray]:
        indices, seeds = zip(*batches.next_pass(), strict=True)
        return [np.concatenate(indices), np.array([len(own) for own in indices]), np.stack(seeds)]

    # Not `from_generator`, which warns at exit if a run has stopped in the middle of an epoch.
    @as_written
    def plans_of_a_pass(_: tf.Tensor) -> tf.data.Dataset:
        indices, lengths, seeds = tf.numpy_function(next_pass, [], [tf.int64] * 3)
        indices, lengths = tf.reshape(indices, [-1]), tf.reshape(lengths, [-1])
        rows = tf.cumsum(lengths), lengths, tf.reshape(seeds, [-1, 3])
        plan = as_written(lambda end, length, seed: (indices[end - length : end], seed))
        return tf.data.Dataset.from_tensor_slices(rows).map(plan)

    plans = tf.data.Dataset.range(1).flat_map(plans_of_a_pass)
    plans = plans.apply(tf.data.experimental.assert_cardinality(len(batches)))
    return plans.map(lambda *plan: tf.numpy_function(batches.load, plan, ARRAY_TYPES), cores())


def with_targets(
    arrays: tf.data.Dataset, model: YOLOv3, size: Size, assignment: Assignment, marks: Sequence[str]
) -> tf.data.Dataset:
    """Replace each batch's boxes and labels with the targets of the model's loss."""
    encoder = TargetEncoder(model.heads, size, len(model.class_names), assignment)

    @as_written
    def encode(images: tf.Tensor, boxes: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, dict]:
        boxes, labels = (
            tf.ensure_shape(boxes, [None, None, 4]),
            tf.ensure_shape(labels, [None, None]),
        )
        marked = dict.fromkeys(marks, tf.ones(tf.shape(labels)[:1], tf.bool))
        return tf.ensure_shape(images, [None, *size, 3]), encoder(boxes, labels) | marked

    options = tf.data.Options()
    # The tuner's thread often sleeps through the end of a pass, which waits for it for up to as
    # long again. It would also fill half of the machine's memory with buffers.
    options.autotune.enabled = False
    return arrays.map(encode).prefetch(2).with_options(options)
