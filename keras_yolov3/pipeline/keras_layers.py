"""Keras's own augmentation layers, applied to batches with their boxes."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from keras_yolov3.errors import InputError
from keras_yolov3.geometry.resize import Size
from keras_yolov3.pipeline.elements import as_written
from keras_yolov3.pipeline.examples import PADDING


def augmented_by(
    layers: Sequence[keras.Layer], arrays: tf.data.Dataset, size: Size
) -> tf.data.Dataset:
    """Batches of `Arrays` through each layer in turn, with boxes in the format that it asks for."""
    layers = [part for layer in layers for part in _parts(layer)]

    @as_written
    def augment(images: tf.Tensor, boxes: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
        images = tf.cast(tf.ensure_shape(images, [None, *size, 3]), tf.float32)
        boxes, labels = tf.ensure_shape(boxes, [None, None, 4]), tf.ensure_shape(labels, [None] * 2)
        for layer in layers:
            images, boxes, labels = _apply(layer, images, boxes, labels, size)
        boxes = tf.minimum(tf.maximum(boxes, 0.0), size[::-1] * 2)
        return tf.saturate_cast(tf.round(images), tf.uint8), boxes, labels

    return arrays.map(augment)


def _parts(layer: keras.Layer) -> list[keras.Layer]:
    if isinstance(layer, keras.layers.Pipeline | keras.Sequential):
        return [part for inner in layer.layers for part in _parts(inner)]
    if not hasattr(layer, "transform_bounding_boxes"):
        raise InputError(f"Expected one of Keras's image augmentation layers, got {layer!r}.")
    if not layer.bounding_box_format:
        raise InputError(f'{layer.name} must know about boxes: give it bounding_box_format="xyxy".')
    return [layer]


def _apply(
    layer: keras.Layer, images: tf.Tensor, boxes: tf.Tensor, labels: tf.Tensor, size: Size
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    convert, own = keras.utils.bounding_boxes.convert_format, layer.bounding_box_format
    objects = {"boxes": convert(boxes, "xyxy", own, *size), "labels": labels}
    result = layer({"images": images, "bounding_boxes": objects}, training=True)
    images, objects = tf.cast(result["images"], tf.float32), result["bounding_boxes"]
    if not images.shape[1:3].is_compatible_with(size):
        raise InputError(f"{layer.name} changes the images' size, which must stay {size}.")
    boxes = convert(objects["boxes"], own, "xyxy", *size)
    labels = tf.cast(objects["labels"], tf.int32)
    # A flip leaves corners in the other order in some versions of Keras.
    boxes = tf.concat([f(boxes[..., :2], boxes[..., 2:]) for f in (tf.minimum, tf.maximum)], -1)
    return (
        images,
        boxes,
        tf.where(tf.reduce_all(boxes[..., 2:] > boxes[..., :2], -1), labels, PADDING),
    )
