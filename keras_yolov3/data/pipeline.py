"""The tf.data pipeline that `model.fit` takes."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

import msgspec
import tensorflow as tf

from keras_yolov3.data.augmentation import Augmentation
from keras_yolov3.data.batches import CACHE_MEGABYTES, Batches
from keras_yolov3.data.dataset import Split
from keras_yolov3.data.sizing import is_multi_label
from keras_yolov3.data.streams import ARRAY_TYPES, BoxFormat, stream_batches
from keras_yolov3.data.targets import Assignment, TargetEncoder
from keras_yolov3.errors import InputError, check_choice, refuse
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.marks import AUGMENTED_UNASKED, label_marks, with_plain_twin

Settings = TypeVar("Settings")


def make_pipeline(
    data: Split | tf.data.Dataset,
    model: YOLOv3,
    batch_size: int = 8,
    *,
    bounding_box_format: BoxFormat = "xyxy",
    augment: Augmentation | bool | None = None,
    assignment: Assignment | None = None,
    multi_label: bool | None = None,
    seed: int = 0,
    cache_megabytes: float | None = None,
) -> tf.data.Dataset:
    """Batches of uint8 images at the model's size, with their encoded targets.

    Args:
        data: A dataset's split, or your own elements of `(image, {"boxes", "labels"})`: RGB from
            0 to 255, and label −1 for padding.
        model: Its size, anchors and classes decide the targets.
        bounding_box_format: That of your own boxes, by Keras's name for it, such as `rel_yxyx`.
            The default is x1, y1, x2, y2 in pixels.
        augment: Whether, or how, to shuffle and augment. By default a split is unless it is `val`
            or `test`, and your own elements are unless the model validates on them.
        assignment: Which predictors answer for an object.
        multi_label: Whether an object may have several labels. If not, a model that is fitted to
            these batches reports each object once. A split shows which by itself. Your own
            elements cannot be read ahead, so for them the default is that it may.
        cache_megabytes: How much memory a split's resized photos may take (2,048).
    """
    if not isinstance(data, Split | tf.data.Dataset):
        raise InputError(
            f'Expected a split such as data["train"] or a tf.data.Dataset, got {data!r}.'
        )
    if batch_size < 1:
        raise InputError(f"Expected a batch size of 1 or more, got {batch_size}.")
    check_choice("box format", bounding_box_format, get_args(BoxFormat))
    assignment = _checked(assignment or Assignment(), Assignment)
    by_default = not isinstance(data, Split) or data.name not in ("val", "test")
    wanted = by_default if augment is None else augment
    augmentation = (
        _checked(Augmentation() if wanted is True else wanted, Augmentation) if wanted else None
    )

    if isinstance(data, Split):
        if bounding_box_format != "xyxy":
            refuse("a split knows its own boxes", bounding_box_format=bounding_box_format)
        split, resize = data.relabelled(model.class_names), model.spec.resize
        cache = CACHE_MEGABYTES if cache_megabytes is None else cache_megabytes
        batches = Batches(split, model.size, resize, batch_size, augmentation, seed, cache)
        multi_label = is_multi_label(split) if multi_label is None else multi_label
        return with_targets(split_batches(batches), model, assignment, label_marks(multi_label))

    refuse(
        "only a split is cached. Use your dataset's own `cache`", cache_megabytes=cache_megabytes
    )

    def stream(augmentation: Augmentation | None, *marks: str) -> tf.data.Dataset:
        arrays = stream_batches(
            data, model.spec, bounding_box_format, batch_size, augmentation, seed
        )
        return with_targets(
            arrays, model, assignment, (*marks, *label_marks(multi_label is not False))
        )

    if augment is not None:
        return stream(augmentation)
    return with_plain_twin(stream(augmentation, AUGMENTED_UNASKED), stream(None))


def _checked(settings: Any, kind: type[Settings]) -> Settings:
    """A struct's limits hold only where msgspec builds it."""
    try:
        return msgspec.convert(msgspec.to_builtins(settings, enc_hook=float), kind)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{kind.__name__}: {str(error).replace('$.', '')}") from None


def split_batches(batches: Batches) -> tf.data.Dataset:
    """Make the batches on several threads. Decoding and OpenCV both release Python's lock."""
    signature = tf.TensorSpec([None], tf.int64), tf.TensorSpec([3], tf.int64)
    plans = tf.data.Dataset.from_generator(batches.next_pass, output_signature=signature)
    plans = plans.apply(tf.data.experimental.assert_cardinality(len(batches)))
    return plans.map(
        lambda *plan: tf.numpy_function(batches.load, plan, ARRAY_TYPES), tf.data.AUTOTUNE
    )


def with_targets(
    arrays: tf.data.Dataset, model: YOLOv3, assignment: Assignment, marks: Sequence[str] = ()
) -> tf.data.Dataset:
    """Replace each batch's boxes and labels with the targets of the model's loss."""
    encoder = TargetEncoder(model.heads, model.size, len(model.class_names), assignment)

    @tf.autograph.experimental.do_not_convert
    def encode(images: tf.Tensor, boxes: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, dict]:
        boxes, labels = (
            tf.ensure_shape(boxes, [None, None, 4]),
            tf.ensure_shape(labels, [None, None]),
        )
        marked = dict.fromkeys(marks, tf.ones(tf.shape(labels)[:1], tf.bool))
        return tf.ensure_shape(images, [None, *model.size, 3]), encoder(boxes, labels) | marked

    options = tf.data.Options()
    options.autotune.ram_budget = 2**28  # or tf.data buffers up to half of the machine's memory
    return arrays.map(encode).prefetch(2).with_options(options)
