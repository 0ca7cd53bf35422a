"""The one way from raw heads to detections. Validation, `Detector` and every export run it.

Axes: B images, N predictors, C classes, K detections (padded with zeros).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_yolov3.geometry.grid import Head
from keras_yolov3.model.decoding import decode, flatten_heads
from keras_yolov3.spec import Spec


class Found(NamedTuple):
    """One image's detections, best first, or a batch of them."""

    boxes: tf.Tensor
    """`[K, 4]` x1, y1, x2, y2 in input pixels."""
    scores: tf.Tensor
    labels: tf.Tensor
    num_detections: tf.Tensor


def suppress(boxes: tf.Tensor, scores: tf.Tensor, spec: Spec) -> Found:
    """Greedy per-class NMS over every pair of `[N, 4]` boxes and `[N, C]` scores.

    It keeps to ops that TFLite has built in, and its shapes are static if N is.
    """
    # The builtin NMS knows one class, so each class gets a square of its own along a diagonal.
    # Boxes are cut off a whole input beyond the edges, to keep them inside their squares.
    unit = 2.0 ** (max(spec.size) - 1).bit_length()  # a power of two, to divide without rounding
    inside = tf.clip_by_value(boxes / unit, -1.0, 2.0)
    squares = 4 * np.arange(len(spec.class_names), dtype=np.float32)[:, None]
    pair_boxes = tf.reshape(tf.reshape(inside, [1, -1]) + squares, [-1, 4])
    pair_scores = tf.reshape(tf.transpose(scores), [-1])
    pairs, count = tf.raw_ops.NonMaxSuppressionV4(
        boxes=pair_boxes,
        scores=pair_scores,
        max_output_size=spec.max_detections,
        iou_threshold=spec.iou,
        score_threshold=spec.score,
        pad_to_max_output_size=True,
    )
    real = tf.range(spec.max_detections) < count  # the padding is index 0, which is a real box
    labels, rows = pairs // tf.shape(boxes)[0], pairs % tf.shape(boxes)[0]
    keep = tf.cast(real, tf.float32)
    return Found(
        tf.gather(boxes, rows) * keep[:, None], tf.gather(pair_scores, pairs) * keep, labels, count
    )


def detect_batch(outputs: Sequence[tf.Tensor], heads: Sequence[Head], spec: Spec) -> Found:
    """Decode and suppress each image of a batch of raw heads."""
    batch, table = flatten_heads(outputs, heads)

    def detect(logits: tf.Tensor) -> Found:
        # No score exceeds its objectness, so most rows can go before any class is looked at.
        # One row always stays, for the padding to point at.
        hopeful = (tf.sigmoid(logits[:, 4]) > spec.score) | (np.arange(len(table)) == 0)
        rows = tf.where(hopeful)[:, 0]
        return suppress(*decode(tf.gather(logits, rows), tf.gather(table, rows)), spec)

    types = Found(tf.float32, tf.float32, tf.int32, tf.int32)
    return tf.map_fn(detect, batch, fn_output_signature=types)
