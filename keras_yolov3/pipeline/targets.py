"""The target encoder: which predictors answer for which objects. It runs inside tf.data.

A predictor is one anchor in one cell of one head. One that must find an object is a positive, and
the rest are background. A crowd is a labelled region of many objects, where nothing is either.

Axes: B images, M rows of boxes (padded), K objects in the whole batch, A anchors over all heads,
N predictors, P positives of an image (padded), C classes.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
import tensorflow as tf

from keras_yolov3.geometry.grid import Head, predictor_table
from keras_yolov3.geometry.resize import Size
from keras_yolov3.pipeline.examples import CROWD

_LEAST_CELLS = 1.5
"""A head learns slowly with an anchor that spans fewer cells than this, so an object whose best
anchor does takes every similar one. Only here are both known: anchors come from k-means, a cfg or
the user, and none of those knows the strides."""


class Assignment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How predictors are chosen. Each object asks first for its best anchor, in its centre's cell.

    Example:
        >>> one_predictor_an_object = yolo.Assignment.paper()
        >>> no_neighbouring_cells = yolo.Assignment(reach=0)
    """

    match: Literal["shape", "placed"] = "shape"
    """An anchor's fit: its IoU with the box on one centre, or when placed on its cell's centre."""
    ratio: Annotated[float, msgspec.Meta(ge=1)] = 2.0
    """The second-best anchor is a positive too, if within this factor of the box on both sides.

    With more, common sizes would drown out rare ones. Only an object that is small for its head
    takes every anchor within this factor.
    """
    reach: Annotated[float, msgspec.Meta(ge=0)] = 0.15
    """The nearest cell across and the nearest down are positives too, if the centre is within
    this share of the box's side from them."""
    contested: Literal["move", "share"] = "move"
    """When objects want one predictor: the best claim keeps it and an object that is left with
    none must `move` to a free one, or all `share` it and each adds its own cost."""

    @classmethod
    def paper(cls, match: Literal["shape", "placed"] = "shape") -> "Assignment":
        """One predictor an object, as in Darknet."""
        return cls(match, ratio=1.0, reach=0.0, contested="share")


class TargetEncoder:
    """Turns a batch's boxes and labels into the targets of `YOLOLoss`."""

    def __init__(
        self, heads: Sequence[Head], size: Size, class_count: int, assignment: Assignment
    ) -> None:
        self.class_count, self.assignment = class_count, assignment
        self.table = predictor_table(heads, size)  # columns: cx, cy, aw, ah, stride, scale_xy
        # Each anchor's first predictor is in the top left cell; the rest follow at fixed steps.
        self.first = np.flatnonzero(~self.table[:, :2].any(axis=1)).astype(np.int32)
        self.anchors, self.strides = self.table[self.first, 2:4], self.table[self.first, 4:5]
        self.cells = (size[::-1] // self.strides).astype(np.int32)
        self.step = np.array([len(head.anchors) for head in heads for _ in head.anchors], np.int32)

    def __call__(self, boxes: tf.Tensor, labels: tf.Tensor) -> dict[str, tf.Tensor]:
        """Encode `[B, M, 4]` boxes in input pixels with `[B, M]` labels, −1 for padding.

        Returns:
            predictors: `[B, P]` int32, each positive's number, −1 for padding.
            boxes: `[B, P, 4]` float32, its object's box.
            classes: `[B, P, C]` float32, one for each of its object's labels.
            background: `[B, N]` bool, false for positives and inside crowds.
        """
        batch, count = tf.shape(boxes)[0], len(self.table)
        image, object_boxes, classes = self._objects(boxes, labels)
        predictors, rank, wanted = self._candidates(object_boxes)
        slots = image[:, None] * count + predictors  # numbered through the whole batch
        if self.assignment.contested == "move":
            wanted = _uncontested(wanted, slots, rank, batch * count)
        chosen = tf.where(wanted)
        owner = chosen[:, 0]

        taken = _marked(tf.gather_nd(slots, chosen), batch * count)
        background = ~tf.reshape(taken, [batch, count]) & ~self._in_crowds(boxes, labels)
        rows = tf.gather(image, owner)
        return {
            "predictors": _by_image(tf.gather_nd(predictors, chosen), rows, batch, -1),
            "boxes": _by_image(tf.gather(object_boxes, owner), rows, batch, 0.0),
            "classes": _by_image(tf.gather(classes, owner), rows, batch, 0.0),
            "background": background,
        }

    def _objects(self, boxes: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """`[K]` images, `[K, 4]` boxes and `[K, C]` classes. Equal boxes are one object."""
        rows = tf.where((labels >= 0) & tf.reduce_all(boxes[..., 2:] > boxes[..., :2], axis=-1))
        keys = tf.concat([tf.cast(rows[:, :1], tf.float32), tf.gather_nd(boxes, rows)], axis=1)
        keys, owner = tf.raw_ops.UniqueV2(x=keys, axis=[0])
        keys = tf.ensure_shape(keys, [None, 5])
        one_hot = tf.one_hot(tf.gather_nd(labels, rows), self.class_count)
        classes = tf.math.unsorted_segment_max(one_hot, owner, tf.shape(keys)[0])
        return tf.cast(keys[:, 0], tf.int32), keys[:, 1:], classes

    def _candidates(self, boxes: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Each object's `[K, 3A]` predictors, their rank from 0 to 3, and which of them it wants.

        They are each anchor in the centre's cell, then in the nearest cell across, then down.
        """
        low, high = boxes[:, None, :2], boxes[:, None, 2:]
        centres, shapes = (low + high) / 2, high - low
        cell = tf.clip_by_value(tf.cast(centres // self.strides, tf.int32), 0, self.cells - 1)
        off_centre = centres - (tf.cast(cell, tf.float32) + 0.5) * self.strides

        fit = self._anchor_iou(shapes, off_centre)
        best = _best(fit)
        wanted = best | self._similar_anchors(shapes, fit, best)
        beside, near = self._neighbours(cell, off_centre, shapes)

        cells = cell, tf.where([True, False], beside, cell), tf.where([False, True], beside, cell)
        numbers = [self._predictor_in(each) for each in cells]
        # A claim as the best anchor beats one in the centre's cell, which beats a neighbour's.
        rank = [fit + 1 + tf.cast(best, tf.float32), fit, fit]
        wants = [wanted, wanted & near[..., 0], wanted & near[..., 1]]
        return tuple(tf.concat(x, 1) for x in (numbers, rank, wants))

    def _anchor_iou(self, shapes: tf.Tensor, off_centre: tf.Tensor) -> tf.Tensor:
        """`[K, A]`: how well each anchor fits each object. The paper takes only the best."""
        sides = tf.minimum(shapes, self.anchors)
        if self.assignment.match == "placed":
            sides = tf.clip_by_value((shapes + self.anchors) / 2 - tf.abs(off_centre), 0.0, sides)
        overlap = tf.reduce_prod(sides, -1)
        return overlap / (tf.reduce_prod(shapes, -1) + self.anchors.prod(-1) - overlap)

    def _similar_anchors(self, shapes: tf.Tensor, fit: tf.Tensor, best: tf.Tensor) -> tf.Tensor:
        """`[K, A]` bool: the second best, or all if the best is cramped, where near in size."""
        cramped = np.sqrt(self.anchors.prod(-1)) < _LEAST_CELLS * self.strides[:, 0]
        extra = _best(tf.where(best, -1.0, fit)) | tf.reduce_any(best & cramped, 1, keepdims=True)
        ratio = tf.reduce_max(tf.maximum(shapes / self.anchors, self.anchors / shapes), -1)
        return extra & (ratio < self.assignment.ratio)

    def _neighbours(
        self, cell: tf.Tensor, off_centre: tf.Tensor, shapes: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """`[K, A, 2]`: the nearest other column and row, and whether each is within reach.

        The sigmoid keeps a centre inside its cell, so a neighbour is a little off. For a large box
        that hardly matters.
        """
        beside = tf.clip_by_value(cell + tf.where(off_centre < 0, -1, 1), 0, self.cells - 1)
        near = tf.abs(self.strides / 2 - tf.abs(off_centre)) < self.assignment.reach * shapes
        return beside, near & (beside != cell)

    def _predictor_in(self, cell: tf.Tensor) -> tf.Tensor:
        """`[K, A]` numbers of each anchor's predictor in `[K, A, 2]` columns and rows."""
        return self.first + (cell[..., 1] * self.cells[:, 0] + cell[..., 0]) * self.step

    def _in_crowds(self, boxes: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """`[B, N]` bool: whether the centre of a predictor's cell is inside a crowd's box."""
        rows = tf.where(labels == CROWD)
        crowds = tf.gather_nd(boxes, rows)[:, None]
        centres = (self.table[:, :2] + 0.5) * self.table[:, 4:5]
        inside = tf.reduce_all((centres >= crowds[..., :2]) & (centres <= crowds[..., 2:]), -1)
        counts = tf.math.unsorted_segment_sum(
            tf.cast(inside, tf.int32), rows[:, 0], tf.shape(boxes)[0]
        )
        return counts > 0


def _uncontested(
    wanted: tf.Tensor, slots: tf.Tensor, rank: tf.Tensor, total: tf.Tensor
) -> tf.Tensor:
    """Give each slot to the object that ranks it highest, and leave no object without one."""
    won = wanted & _highest(tf.where(wanted, rank, -1.0), slots, total)
    # Of equal claims, the first object's wins.
    order = tf.broadcast_to(-tf.range(tf.shape(rank)[0])[:, None], tf.shape(rank))
    won &= _highest(tf.where(won, order, tf.int32.min), slots, total)
    # An object left with nothing takes its best free candidate. It shares one only when all are
    # taken, or with another object that was left out, and then both are in the loss.
    taken = tf.gather(_marked(slots[won], total), slots)
    spare = _best(tf.where(taken, rank - 3, rank))  # 3 is the highest rank
    return tf.where(tf.reduce_any(won, axis=1, keepdims=True), won, spare)


def _best(values: tf.Tensor) -> tf.Tensor:
    """True at the first maximum of each row."""
    return tf.one_hot(tf.argmax(values, axis=1), values.shape[1], True, False)


def _highest(values: tf.Tensor, slots: tf.Tensor, total: tf.Tensor) -> tf.Tensor:
    """True where no value in the same slot is higher."""
    return values == tf.gather(tf.math.unsorted_segment_max(values, slots, total), slots)


def _marked(slots: tf.Tensor, total: tf.Tensor) -> tf.Tensor:
    """`[total]` bool, true at `slots`."""
    return tf.math.unsorted_segment_sum(tf.ones_like(slots), slots, total) > 0


def _by_image(values: tf.Tensor, images: tf.Tensor, batch: tf.Tensor, padding: float) -> tf.Tensor:
    """Group rows by their sorted image numbers, and pad to `[B, P, ...]`.

    P is a power of four from 64 up, so that XLA compiles the training step only a few times.
    """
    places = tf.range(tf.size(images)) - tf.searchsorted(images, images)
    lengths = tf.constant([4**power for power in range(3, 15)])
    length = tf.reduce_min(lengths[lengths > tf.reduce_max(places)])
    padded = tf.fill([batch, length, *values.shape[1:]], padding)
    return tf.tensor_scatter_nd_update(padded, tf.stack([images, places], axis=1), values)
