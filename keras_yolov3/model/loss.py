"""The loss layer.

A predictor is one anchor (aw, ah) in one cell (cx, cy). Its logits t are tx, ty, tw, th, objectness
and the classes, and its box has x = (sigmoid(tx) + cx) * stride and w = aw * exp(tw). One that must
find an object is a positive. GIoU is IoU less the empty share of the box around the two.

Axes: B images, N predictors, P positives of an image (padded), C classes.
"""

from collections.abc import Sequence
from typing import Any, Literal, get_args, get_type_hints

import keras
import numpy as np
from keras import ops

from keras_yolov3.errors import check_choice, refuse
from keras_yolov3.geometry.boxes import Tensor, area, giou, iou
from keras_yolov3.geometry.coding import decode_boxes, encode_boxes, placed_anchors
from keras_yolov3.geometry.grid import Head
from keras_yolov3.model.decoding import flatten_heads
from keras_yolov3.model.loss_log import Costs, log_costs, make_metrics
from keras_yolov3.model.replicas import over_all_devices

BoxLoss = Literal["giou", "paper", "squared"]
ObjectnessTarget = Literal["iou", "one"]
IgnoreRule = Literal["none", "predicted", "anchor"]
Divisor = Literal["positives", "images"]


@keras.saving.register_keras_serializable("keras_yolov3")
class YOLOLoss(keras.layers.Layer):
    """Box, objectness and class costs of a batch, in float32. Each term is logged as a metric.

    Args:
        box: `giou` costs 1 − GIoU. `paper` is Darknet's cross-entropy on the centre and squared
            error on tw and th, weighted towards small boxes. `squared` is plain squared error.
        objectness: A positive's target: the `iou` of its predicted box, or `one`.
        ignore: A background predictor is left out of the loss if this box of its own overlaps a
            true one by more than `ignore_iou`: the `predicted` one, the placed `anchor`, or `none`.
        balance: A positive's box and class terms are weighted by `count ** -balance`, with its
            class's count in the batch. At 0 all weigh the same, and at 1 all classes do.
        confusion_weight: The class term is multiplied by 1 + this × the share of the batch's
            positives that are misnamed. So classes that look alike get more of the gradient, and
            give it back to the boxes once they are told apart.
        divide_by: The batch's `positives` or its `images`, counted over all devices.
        log_heads: How many heads to log a loss for, as `head_0_loss` and so on.

    Raises:
        InputError: If a setting is not one of its choices.

    Example:
        >>> model = yolo.YOLOv3(["cat", "dog"], "yolov3-tiny")
        >>> model.compile("adam", yolo.YOLOLoss(class_weight=2.0))
    """

    def __init__(
        self,
        box: BoxLoss = "giou",
        objectness: ObjectnessTarget = "iou",
        ignore: IgnoreRule = "none",
        ignore_iou: float = 0.5,
        box_weight: float = 5.0,
        class_weight: float = 0.5,
        balance: float = 0.5,
        divide_by: Divisor = "positives",
        log_heads: int = 0,
        confusion_weight: float = 4.0,
        **kwargs: Any,
    ) -> None:
        if kwargs.setdefault("dtype", "float32") != "float32":
            refuse("the loss is always float32", dtype=kwargs["dtype"])
        super().__init__(**kwargs)
        check_choice("box loss", box, get_args(BoxLoss))
        check_choice("objectness target", objectness, get_args(ObjectnessTarget))
        check_choice("ignore rule", ignore, get_args(IgnoreRule))
        check_choice("divisor", divide_by, get_args(Divisor))
        self.box, self.objectness, self.divide_by = box, objectness, divide_by
        self.ignore, self.ignore_iou = ignore, ignore_iou
        self.box_weight, self.class_weight, self.balance = box_weight, class_weight, balance
        self.confusion_weight = confusion_weight
        self.trackers = make_metrics(log_heads)
        self.log_heads = log_heads
        self.built = True

    @classmethod
    def paper(cls, **changes: Any) -> "YOLOLoss":
        """The loss as Darknet computes it. Its targets come from `Assignment.paper()`."""
        settings: dict[str, Any] = {"box": "paper", "objectness": "one", "ignore": "predicted"}
        settings |= {"box_weight": 1.0, "class_weight": 1.0, "balance": 0.0, "divide_by": "images"}
        settings["confusion_weight"] = 0.0
        return cls(**settings | changes)

    @property
    def settings(self) -> dict[str, Any]:
        """Every argument that this layer was made with."""
        return {name: getattr(self, name) for name in SETTING_TYPES}

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, **self.settings}

    def call(
        self, targets: dict[str, Tensor], outputs: Sequence[Tensor], heads: Sequence[Head]
    ) -> Tensor:
        """The loss of raw `outputs`, given `targets` as `pipeline.targets` makes them."""
        logits, table = flatten_heads(outputs, heads)
        pixels = outputs[0].shape[1] * outputs[0].shape[2] * heads[0].stride ** 2
        positives = over_all_devices(ops.sum(ops.cast(targets["predictors"] >= 0, "float32")))
        costs = self._costs(targets, logits, table, pixels, positives)

        images = ops.cast(ops.shape(logits)[0], "float32")
        count = positives if self.divide_by == "positives" else over_all_devices(images)
        divisor = ops.maximum(count, 1.0)
        sizes = [
            o.shape[1] * o.shape[2] * len(h.anchors) for o, h in zip(outputs, heads, strict=True)
        ]
        log_costs(self.trackers, costs, divisor, targets["predictors"], sizes)
        return sum(map(ops.sum, costs)) / divisor

    def _costs(
        self,
        targets: dict[str, Tensor],
        logits: Tensor,
        table: np.ndarray,
        pixels: int,
        positives: Tensor,
    ) -> Costs:
        """The maths, for `[B, N, 5 + C]` logits and the `[N, 6]` table of their predictors."""
        index, true_boxes = ops.maximum(targets["predictors"], 0), targets["boxes"]
        real = ops.cast(targets["predictors"] >= 0, "float32")  # [B, P], zero for padding
        t = ops.take_along_axis(logits, index[..., None], axis=1)  # [B, P, 5 + C]
        predictors = ops.take(table, index, axis=0)
        boxes = decode_boxes(t, predictors)

        weights = self._balance(targets["classes"], positives)
        confusion = _misnamed(targets["classes"], t[..., 5:], weights) / ops.maximum(positives, 1.0)
        class_weight = self.class_weight * (1 + self.confusion_weight * confusion)
        sureness = ops.stop_gradient(iou(boxes, true_boxes)) if self.objectness == "iou" else 1.0
        return Costs(
            box=self.box_weight
            * weights
            * self._box_cost(t, boxes, true_boxes, predictors, pixels),
            objectness=real * _bce(sureness, t[..., 4]),
            classes=class_weight * weights * ops.sum(_bce(targets["classes"], t[..., 5:]), -1),
            background=self._background(targets, logits, table) * _bce(0.0, logits[..., 4]),
        )

    def _balance(self, classes: Tensor, positives: Tensor) -> Tensor:
        """`[B, P]`, one on average, and zero for padding. Of two labels the rarer one counts."""
        counts = ops.maximum(over_all_devices(ops.sum(classes, (0, 1))), 1.0)
        weights = ops.max(classes * ops.power(counts, -self.balance), -1)
        return weights * ops.divide_no_nan(positives, over_all_devices(ops.sum(weights)))

    def _box_cost(
        self, t: Tensor, boxes: Tensor, true_boxes: Tensor, predictors: Tensor, pixels: int
    ) -> Tensor:
        if self.box == "giou":
            return 1 - giou(boxes, true_boxes)
        xy, wh = encode_boxes(true_boxes, predictors)
        shape_error = ops.square(t[..., 2:4] - wh)
        if self.box == "squared":
            return ops.sum(ops.square(ops.sigmoid(t[..., :2]) - xy) + shape_error, -1)
        k = 2 - area(true_boxes) / pixels  # small boxes weigh up to twice as much
        return k * ops.sum(_bce(xy, t[..., :2]) + shape_error / 2, -1)

    def _background(self, targets: dict[str, Tensor], logits: Tensor, table: np.ndarray) -> Tensor:
        """`[B, N]`: one where a predictor must say that it sees nothing."""
        background = ops.cast(targets["background"], "float32")
        if self.ignore == "none":
            return background
        if self.ignore == "anchor":
            boxes = placed_anchors(table)[None]
        else:
            boxes = decode_boxes(ops.stop_gradient(logits[..., :4]), table)
        overlap = ops.max(iou(boxes[:, :, None], targets["boxes"][:, None]), axis=-1)
        return background * ops.cast(overlap <= self.ignore_iou, "float32")


SETTING_TYPES = get_type_hints(YOLOLoss.__init__)
del SETTING_TYPES["kwargs"], SETTING_TYPES["return"]


def _misnamed(classes: Tensor, logits: Tensor, weights: Tensor) -> Tensor:
    """How many positives would get a wrong name, if each drew one by its softmax."""
    logits = ops.stop_gradient(logits)
    # Not `ops.softmax`, which warns if there is one class.
    right = ops.sum(classes * ops.exp(logits - ops.logsumexp(logits, -1, keepdims=True)), -1)
    return over_all_devices(ops.sum(weights * (1 - right)))


def _bce(target: Tensor, logit: Tensor) -> Tensor:
    """BCE(target, sigmoid(logit)), in the form that cannot overflow."""
    return ops.softplus(logit) - target * logit
