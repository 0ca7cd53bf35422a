"""The user's own `tf.data.Dataset`, checked and brought to batches of the model's size."""

from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from keras_yolov3.data.augmentation import Augmentation
from keras_yolov3.data.batches import Arrays, assemble
from keras_yolov3.data.examples import PADDING, Example, resized
from keras_yolov3.errors import InputError
from keras_yolov3.spec import Spec

ARRAY_TYPES = tf.uint8, tf.float32, tf.int32

BoxFormat = Literal[
    "xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw",
    "rel_xyxy", "rel_yxyx", "rel_xywh", "rel_center_xywh",
]  # fmt: skip
"""Keras's names. Those with `rel_` are in fractions of the image."""

_SHUFFLED_IMAGES = 256
_LARGEST_FRACTION = 1.5
"""Boxes that all end within this many pixels of the corner are fractions, rounded or not."""

_as_written = tf.autograph.experimental.do_not_convert


def stream_batches(
    data: tf.data.Dataset,
    spec: Spec,
    box_format: BoxFormat,
    batch_size: int,
    augmentation: Augmentation | None,
    seed: int,
) -> tf.data.Dataset:
    """Batches of `Arrays` from single or batched elements, ragged or padded."""

    def fit(pixels: np.ndarray, boxes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
        example = resized(*_checked(pixels, boxes, labels, spec), spec.size, spec.resize)
        return *example, np.array(example.pixels.shape, np.int32)

    @_as_written
    def fit_in_graph(*element: Any) -> tuple[tf.Tensor, ...]:
        pixels, boxes, labels = (
            x.to_tensor() if isinstance(x, tf.RaggedTensor) else x for x in element
        )
        if box_format != "xyxy":
            sides = tf.unstack(tf.cast(tf.shape(pixels)[:2], tf.float32))
            boxes = tf.reshape(tf.cast(boxes, tf.float32), [-1, 4])
            boxes = keras.utils.bounding_boxes.convert_format(boxes, box_format, "xyxy", *sides)
        arrays = tf.numpy_function(fit, [pixels, boxes, labels], [*ARRAY_TYPES, tf.int32])
        shapes = [None, None, 3], [None, 4], [None], [3]
        return tuple(map(tf.ensure_shape, arrays, shapes))

    def stack(seed: np.ndarray, *padded: np.ndarray) -> Arrays:
        examples = [
            Example(pixels[:height, :width], boxes[labels != PADDING], labels[labels != PADDING])
            for pixels, boxes, labels, (height, width, _) in zip(*padded, strict=True)
        ]
        return assemble(examples, spec.size, augmentation, np.abs(seed))

    data = data.map(_parts)
    if data.element_spec[0].shape.rank == 4:
        data = data.unbatch()
    data = data.map(fit_in_graph, tf.data.AUTOTUNE)
    if augmentation is not None:
        data = data.shuffle(_SHUFFLED_IMAGES, seed)
    data = data.padded_batch(batch_size, padding_values=(np.uint8(0), 0.0, PADDING, 0))
    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    in_graph = _as_written(
        lambda seed, batch: tf.numpy_function(stack, [seed, *batch], ARRAY_TYPES)
    )
    return tf.data.Dataset.zip(seeds, data).map(in_graph, tf.data.AUTOTUNE)


@_as_written
def _parts(*element: Any) -> tuple[Any, Any, Any]:
    match element:
        case (
            [images, {"boxes": boxes, "labels": labels}]
            | [{"images": images, "bounding_boxes": {"boxes": boxes, "labels": labels}}]
            | [{"images": images, "boxes": boxes, "labels": labels}]
            | [images, boxes, labels]
        ):
            return images, boxes, labels
    raise InputError(
        'Expected elements of (image, {"boxes", "labels"}) or (image, boxes, labels), '
        f"got {tf.nest.map_structure(lambda part: str(part.shape), element)}."
    )


def _checked(pixels: np.ndarray, boxes: np.ndarray, labels: np.ndarray, spec: Spec) -> Example:
    """Drop the padding, clip boxes to the image, and refuse what would train in silence."""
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
    if not np.isin(labels, range(len(spec.class_names))).all():
        raise InputError(f"Expected labels from 0 to {len(spec.class_names) - 1}, got {labels}.")
    extent, centres = pixels.shape[1::-1], (boxes[:, :2] + boxes[:, 2:]) / 2
    sound = ((boxes[:, 2:] >= boxes[:, :2]) & (centres >= 0) & (centres <= extent)).all(axis=1)
    if not sound.all() or 0 < boxes.max(initial=0) <= _LARGEST_FRACTION:
        raise InputError(
            f"Expected boxes as x1, y1, x2, y2 in pixels of a {extent[0]} wide and {extent[1]} "
            f"high image, got {boxes[np.argmin(sound)].tolist()}. Name their bounding_box_format."
        )
    return Example(pixels, boxes.clip(0, extent * 2), labels)
