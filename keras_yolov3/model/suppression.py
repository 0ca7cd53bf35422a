"""The one way from raw heads to detections. Validation, `Detector` and every export run it.

Axes: B images, N predictors, C classes, K detections (padded with zeros). One image's tensors keep
a leading 1 up to the NMS op, because a phone's GPU takes any first axis for the batch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.geometry.grid import Head
from keras_yolov3.model.decoding import decode, flatten_heads

MAX_CANDIDATES = 2**15
"""How many of an image's best (box, class) pairs TensorFlow's NMS gets. On CUDA, n of them take
n² bits of memory, and 2**18 overflow."""

_ROOM_FOR_REPEATS = 1.25
"""Suppression within classes leaves this many times K, since that across classes takes more."""


class PaddedDetections(NamedTuple):
    """One image's detections, best first, or a batch of them."""

    boxes: tf.Tensor
    """`[K, 4]` x1, y1, x2, y2 in input pixels."""
    scores: tf.Tensor
    labels: tf.Tensor
    num_detections: tf.Tensor


def detect_batch(
    outputs: Sequence[tf.Tensor], heads: Sequence[Head], spec: Spec, frames: tf.Tensor | None = None
) -> PaddedDetections:
    """Decode and suppress each image of a batch of raw heads. `frames` are `[B, 4]`, if known."""

    def detect(image: list[tf.Tensor]) -> PaddedDetections:
        logits, *frame = image
        return suppress(*decode_likely(logits, table, spec.score), spec, MAX_CANDIDATES, *frame)

    with tf.device("CPU"):  # a GPU would stop to hand over each size that depends on the data
        batch, table = flatten_heads(outputs, heads)
        types = PaddedDetections(tf.float32, tf.float32, tf.int32, tf.int32)
        return tf.map_fn(
            detect, [batch] if frames is None else [batch, frames], fn_output_signature=types
        )


def decode_likely(
    logits: tf.Tensor, table: np.ndarray, score: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """`decode` for those of one image's `[N, 5 + C]` logits that may score over `score`."""
    # No score exceeds its objectness, so most rows can go before any class is looked at.
    # One row always stays, for the padding to point at.
    likely = (tf.sigmoid(logits[:, 4]) > score) | (np.arange(len(table)) == 0)
    rows = tf.where(likely)[:, 0]
    return decode(tf.gather(logits, rows)[None], tf.gather(table, rows)[None])


def suppress(
    boxes: tf.Tensor,
    scores: tf.Tensor,
    spec: Spec,
    max_candidates: int | None = None,
    frame: tf.Tensor | None = None,
) -> PaddedDetections:
    """Greedy NMS of one image's `[1, N, 4]` boxes and `[1, N, C]` scores.

    With `spec.multi_label`, every (box, class) pair competes within its class. Without, each box
    has only its best class, and what survives there then competes across classes, by what
    is inside the `frame`: the photo's corners in the input, or else the input's own.

    It keeps to ops that TFLite has built in. Its shapes are static if N is, unless candidates are
    bounded.
    """
    most, predictors = spec.max_detections, tf.shape(boxes)[1]
    if spec.multi_label:
        labels = np.arange(len(spec.class_names))[None, :, None]
        scores = tf.reshape(tf.transpose(scores, [0, 2, 1]), [-1])
        pairs, count = _nms(
            _apart(boxes, labels, spec), scores, most, spec.iou, spec.score, max_candidates
        )
        boxes = tf.gather(boxes, pairs % predictors, axis=1)
        return _padded(boxes, tf.gather(scores, pairs), pairs // predictors, count)

    labels = tf.expand_dims(tf.argmax(scores, -1, tf.int32), 1)
    scores = tf.reshape(tf.reduce_max(scores, -1), [-1])
    room = round(most * _ROOM_FOR_REPEATS) + 8
    rows, count = _nms(
        _apart(boxes, labels, spec), scores, room, spec.iou, spec.score, max_candidates
    )
    boxes = tf.gather(boxes, rows, axis=1)
    low, high = 0.0, spec.size[::-1] * 2
    if frame is not None:
        low, high = (tf.tile(corner, [2]) for corner in tf.split(frame, 2))
    visible = tf.reshape(tf.minimum(tf.maximum(boxes, low), high), [-1, 4])
    scores = tf.where(tf.range(room) < count, tf.gather(scores, rows), 0.0)
    kept, count = _nms(visible, scores, most, spec.repeat_iou, spec.score)
    labels = tf.gather(tf.reshape(labels, [-1]), tf.gather(rows, kept))
    return _padded(tf.gather(boxes, kept, axis=1), tf.gather(scores, kept), labels, count)


def off_the_gpu(x: tf.Tensor, name: str | None = None) -> tf.Tensor:
    """`x` as float32, through a step that no phone's GPU can take: none has float64.

    LiteRT gives a GPU only the longest stretch of ops that it can take, and this ends a stretch.
    """
    return tf.cast(tf.cast(x, tf.float64, name=name), tf.float32)


def _apart(boxes: tf.Tensor, labels: tf.Tensor, spec: Spec) -> tf.Tensor:
    """`[L * N, 4]`: boxes moved so that no two classes meet, for `[1, L, N or 1]` labels.

    The builtin NMS knows one class, so each class gets a square of its own along a diagonal. Boxes
    are cut off a whole input beyond the edges, to keep them inside their squares. At 80 classes
    float16 would step by a quarter of the input, so the sum must never run on a GPU.
    """
    unit = 2.0 ** (max(spec.size) - 1).bit_length()  # a power of two, to divide without rounding
    inside = tf.clip_by_value(off_the_gpu(boxes) / unit, -1.0, 2.0)
    squares = 4 * off_the_gpu(labels)
    return tf.reshape(tf.expand_dims(inside, 1) + tf.expand_dims(squares, 3), [-1, 4])


def _nms(
    boxes: tf.Tensor,
    scores: tf.Tensor,
    most: int,
    iou: float,
    score: float,
    max_candidates: int | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`[most]` indices of the survivors, best first and padded with valid ones, and their count."""
    if max_candidates:
        over = tf.reduce_sum(tf.cast(scores > score, tf.int32))
        # Never none, for which CUDA's kernel returns a result of the wrong shape.
        scores, best = tf.math.top_k(scores, tf.clip_by_value(over, 1, max_candidates))
        kept, count = _nms(tf.gather(boxes, best), scores, most, iou, score)
        return tf.gather(best, kept), count
    kept, count = tf.raw_ops.NonMaxSuppressionV4(
        boxes=boxes,
        scores=scores,
        max_output_size=most,
        iou_threshold=iou,
        score_threshold=score,
        pad_to_max_output_size=True,
    )
    return tf.where(tf.range(most) < count, kept, 0), count  # CUDA leaves its padding unwritten


def _padded(
    boxes: tf.Tensor, scores: tf.Tensor, labels: tf.Tensor, count: tf.Tensor
) -> PaddedDetections:
    """`[1, K, 4]` boxes, `[K]` scores and `[K]` labels, with zeros after the first `count`."""
    real = tf.range(scores.shape[0]) < count
    keep = tf.cast(real, tf.float32)
    boxes = tf.reshape(boxes, [-1, 4]) * tf.expand_dims(keep, 1)
    return PaddedDetections(boxes, scores * keep, tf.where(real, labels, 0), count)
