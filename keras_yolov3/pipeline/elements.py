"""The elements of a user's own `tf.data.Dataset`, in any of the forms that Keras users have."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import keras
import numpy as np
import tensorflow as tf

from keras_yolov3.errors import InputError, check_choice
from keras_yolov3.pipeline.examples import PADDING, Example

BoxFormat = Literal[
    "xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw",
    "rel_xyxy", "rel_yxyx", "rel_xywh", "rel_center_xywh",
]  # fmt: skip
"""Keras's names. Those with `rel_` are in fractions of the image."""

_LARGEST_FRACTION = 1.5
"""Boxes that all end within this many pixels of the corner are fractions, rounded or not."""

as_written = tf.autograph.experimental.do_not_convert
"""AutoGraph cannot read `match`, and would ask the user for a bug report."""


def single_images(data: tf.data.Dataset, box_format: BoxFormat | None) -> tf.data.Dataset:
    """Dense pixels, boxes as pixel corners, and labels, from single or batched elements.

    With no format, boxes are pixel corners already, except in TFDS's dictionaries.
    """
    is_tfds = isinstance(data.element_spec, dict) and "objects" in data.element_spec
    box_format = box_format or ("rel_yxyx" if is_tfds else "xyxy")
    check_choice("box format", box_format, get_args(BoxFormat))

    @as_written
    def dense(*element: Any) -> tuple[tf.Tensor, ...]:
        pixels, boxes, labels = (
            x.to_tensor() if isinstance(x, tf.RaggedTensor) else x for x in element
        )
        if box_format != "xyxy":
            sides = tf.unstack(tf.cast(tf.shape(pixels)[:2], tf.float32))
            boxes = tf.reshape(tf.cast(boxes, tf.float32), [-1, 4])
            boxes = keras.utils.bounding_boxes.convert_format(boxes, box_format, "xyxy", *sides)
        return pixels, boxes, labels

    data = data.map(_parts)
    return (data.unbatch() if data.element_spec[0].shape.rank == 4 else data).map(dense)


def checked(element: Sequence[np.ndarray], classes: int) -> Example:
    """Drop the padding, clip boxes to the image, and refuse what would train in silence."""
    pixels, boxes, labels = element
    if boxes.size != 4 * labels.size:
        raise InputError(
            f"Expected [n, 4] boxes and [n] labels, got {boxes.shape}, {labels.shape}."
        )
    real = labels.ravel() != PADDING
    boxes, labels = boxes.reshape(-1, 4)[real], labels.ravel()[real]
    if pixels.dtype != np.uint8:
        if pixels.min() < 0 or pixels.max() >= 256 or 0 < pixels.max() <= 1:
            raise InputError(
                f"Expected pixels from 0 to 255, got {pixels.min()} to {pixels.max()}."
            )
        pixels = pixels.round().clip(max=255).astype(np.uint8)
    if not np.isin(labels, range(classes)).all():
        raise InputError(f"Expected labels from 0 to {classes - 1}, got {labels}.")
    extent, centres = pixels.shape[1::-1], (boxes[:, :2] + boxes[:, 2:]) / 2
    sound = ((boxes[:, 2:] >= boxes[:, :2]) & (centres >= 0) & (centres <= extent)).all(axis=1)
    if not sound.all() or 0 < boxes.max(initial=0) <= _LARGEST_FRACTION:
        raise InputError(
            f"Expected boxes as x1, y1, x2, y2 in pixels of a {extent[0]} wide and {extent[1]} "
            f"high image, got {boxes[np.argmin(sound)].tolist()}. Name their bounding_box_format."
        )
    return Example(pixels, boxes.clip(0, extent * 2).astype(np.float32), labels.astype(np.int32))


@as_written
def _parts(*element: Any) -> tuple[Any, Any, Any]:
    match element:
        case (
            [images, {"boxes": boxes, "labels": labels} | {"boxes": boxes, "classes": labels}]
            | [{"images": images, "bounding_boxes": {"boxes": boxes, "labels": labels}}]
            | [{"images": images, "bounding_boxes": {"boxes": boxes, "classes": labels}}]  # KerasCV
            | [{"image": images, "objects": {"bbox": boxes, "label": labels}}]  # TFDS
            | [{"images": images, "boxes": boxes, "labels": labels}]
            | [images, boxes, labels]
        ):
            return images, boxes, labels
    raise InputError(
        'Expected elements of (image, {"boxes", "labels"}) or (image, boxes, labels), '
        f"got {tf.nest.map_structure(lambda part: str(part.shape), element)}."
    )
