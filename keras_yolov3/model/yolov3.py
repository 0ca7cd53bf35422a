"""The Keras model."""

from collections.abc import Sequence
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any

import keras
import msgspec
import numpy as np
from keras import ops

from keras_yolov3.acceleration.training import speed_up_training
from keras_yolov3.architecture.official import COCO_ANCHORS, official_plan
from keras_yolov3.architecture.plan import Plan
from keras_yolov3.architecture.spec import FORMAT_VERSION, Spec
from keras_yolov3.errors import InputError, refuse
from keras_yolov3.geometry.boxes import Tensor
from keras_yolov3.geometry.grid import Head
from keras_yolov3.geometry.resize import ResizeMode, Size, parse_size
from keras_yolov3.model.blocks import ConvBlock, convolve
from keras_yolov3.model.decoding import decode, flatten_heads
from keras_yolov3.model.loss import YOLOLoss
from keras_yolov3.model.marks import ONE_LABEL, for_validation, target_keys
from keras_yolov3.model.rates import Rates
from keras_yolov3.model.wiring import LUMA, wire

OBJECTNESS_PRIOR = -4.0
"""Nearly every predictor is background, so each starts out saying so."""

_WEIGHTS_REFUSED = "the loss weighs objects by itself. See `YOLOLoss(balance=)`, or repeat photos"


@keras.saving.register_keras_serializable("keras_yolov3")
class YOLOv3(keras.Model):
    """A functional model from RGB pixels, `[batch, height, width, 3]` from 0 to 255, to raw heads.

    Each head is `[batch, rows, columns, anchors * (5 + classes)]`, coarsest first in the official
    networks. Each anchor's channels are tx, ty, tw, th, objectness and the classes, as logits.

    Args:
        class_names: The classes, in the order of the labels.
        architecture: `yolov3`, `yolov3-tiny`, `yolov3-spp`, or any `Plan`.
        width: Multiplies the channels of a named architecture.
        size: The input to train and export at: height and width, or one number for a square.
            The model itself takes any multiples of its network's stride, which is 32 in these.
        anchors: Widths and heights in input pixels, smallest first. The default is COCO's.
        resize: How a photo is brought to `size`: `letterbox` or `stretch`.
        dtype: A Keras dtype policy, such as `mixed_bfloat16`. The default is the global one.

    Raises:
        InputError: If the names repeat, or the size or the anchors do not suit the network.

    Example:
        >>> model = yolo.YOLOv3(["cat", "dog"], "yolov3-tiny", width=0.25)
        >>> boxes, scores = model.decode(model.predict(np.zeros((1, 64, 64, 3)), verbose=0))
    """

    def __init__(
        self,
        class_names: Sequence[str],
        architecture: str | Plan = "yolov3",
        width: float = 1.0,
        size: int | str | Size = 416,
        anchors: Sequence[Sequence[float]] | np.ndarray | None = None,
        resize: ResizeMode = "letterbox",
        dtype: str | None = None,
        name: str = "yolov3",
    ) -> None:
        if not hasattr(class_names, "__len__") or isinstance(class_names, str):
            raise InputError(f"Expected a list of class names, got {class_names!r}.")
        if isinstance(architecture, str):
            plan = official_plan(architecture, len(class_names), width)
            anchors = COCO_ANCHORS[architecture] if anchors is None else anchors
        else:
            refuse("a plan has its own channels", width=None if width == 1 else width)
            plan = architecture.for_classes(len(class_names))
        masks = [yolo.mask for yolo in plan.yolos.values()]
        fields = {
            "format_version": FORMAT_VERSION,
            "class_names": [str(name) for name in class_names],
            "size": parse_size(size, plan.stride),
            "resize": resize,
            "anchors": _checked_anchors(anchors, masks),
            "masks": masks,
        }
        spec = Spec.from_dict(fields, "YOLOv3")

        images = keras.Input((None, None, 3), name="images")
        x = ops.sum(images * LUMA, -1, keepdims=True) if plan.channels == 1 else images
        x = keras.layers.Rescaling(1 / 255, dtype=dtype, name="rescaling")(x)
        blocks = {
            i: ConvBlock(conv, dtype=dtype, name=f"conv_{i}") for i, conv in plan.convs.items()
        }
        outputs: dict[int, keras.KerasTensor] = {}
        heads = [ops.cast(head, "float32") for head in wire(plan, x, blocks, outputs.setdefault)]
        super().__init__(images, heads, name=name)
        self.dtype_policy = keras.dtype_policies.get(dtype)
        self.plan, self.spec = plan, spec
        # Keras does not look in here, so it takes neither the backbone nor a loss for a layer.
        self._held = SimpleNamespace(features=[outputs[i] for i in plan.backbone_outputs])
        self._start_as_background()

    @property
    def class_names(self) -> list[str]:
        return list(self.spec.class_names)

    @property
    def size(self) -> Size:
        return self.spec.size

    @property
    def anchors(self) -> np.ndarray:
        return np.array(self.spec.anchors, np.float32)

    @property
    def heads(self) -> list[Head]:
        features, anchors = self.plan.features(), self.spec.anchors
        return [
            Head(int(features[i].stride), tuple(anchors[a] for a in yolo.mask), yolo.scale_xy)
            for i, yolo in self.plan.yolos.items()
        ]

    @property
    def backbone(self) -> keras.Model:
        """A model from pixels to the features that the heads read, finest first.

        It shares this model's layers, so `model.backbone.trainable = False` freezes them here too.
        """
        return keras.Model(self.inputs[0], self._held.features, name="backbone")

    @property
    def loss_layer(self) -> YOLOLoss:
        return self._held.loss

    @property
    def metrics(self) -> list[keras.Metric]:
        return super().metrics + (self.loss_layer.metrics if self.compiled else [])

    def decode(self, heads: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Every predictor's box and class scores, from the raw heads that `predict` gives.

        Returns:
            `[batch, N, 4]` x1, y1, x2, y2 in input pixels, and `[batch, N, classes]` scores.
            Nothing is suppressed: `Detector` does that.
        """
        return decode(*flatten_heads(keras.tree.flatten(heads), self.heads))

    def blocks(self) -> dict[int, ConvBlock]:
        """The convolutions by their numbers in the plan, in the plan's order."""
        by_name = {layer.name: layer for layer in self.layers}
        return {index: by_name[f"conv_{index}"] for index in self.plan.convs}

    def named_weights(self) -> dict[str, keras.Variable]:
        """Every weight, under a name and in an order that depend on the plan alone."""
        return {
            f"{block.name}/{weight.name}": weight
            for block in self.blocks().values()
            for weight in (block.kernel, *block.channel_weights())
        }

    def copy_weights(self, source: "YOLOv3") -> None:
        """Take the weights of a model of the same plan."""
        weights = source.named_weights()
        for name, weight in self.named_weights().items():
            weight.assign(weights[name].numpy())

    def freeze_backbone(self, frozen: bool = True) -> None:
        """Hold the backbone's weights and batch-norm statistics still. Then call `compile`."""
        length = self.plan.backbone_length
        for index, block in self.blocks().items():
            if index < length:
                block.trainable = not frozen

    def frozen_parts(self) -> list[str]:
        """The names of all that is not trainable, as `set_frozen` takes them."""
        return [name for name, layer in self._parts().items() if not layer.trainable]

    def set_frozen(self, parts: Sequence[str]) -> None:
        for name, layer in self._parts().items():
            layer.trainable = name not in parts

    def compile(self, optimizer: Any = "adam", loss: YOLOLoss | None = None, **kwargs: Any) -> None:
        """As Keras's `compile`. The loss is a default `YOLOLoss` unless another is given."""
        if not isinstance(loss, YOLOLoss | None):
            raise InputError(f"Expected a YOLOLoss, or no loss for the default, got {loss!r}.")
        refuse("`YOLOLoss` weighs its own terms", loss_weights=kwargs.get("loss_weights"))
        super().compile(optimizer, **kwargs)
        speed_up_training(self.blocks().values(), convolve)
        by_name = isinstance(optimizer, str)
        self.rates = Rates(float(self.optimizer.learning_rate.numpy()) if by_name else None)
        self._held.loss = loss or YOLOLoss()

    def fit(
        self, x: Any = None, *args: Any, shuffle: bool = False, **kwargs: Any
    ) -> keras.callbacks.History:
        """As Keras's `fit`, on a dataset from `make_pipeline`, which does its own shuffling.

        The model records whether that data has one label an object, as `spec.multi_label`.
        """
        refuse(
            _WEIGHTS_REFUSED,
            class_weight=kwargs.get("class_weight"),
            sample_weight=kwargs.get("sample_weight"),
        )
        keys = target_keys(x)
        if keys:
            sizes = {name: kwargs.get(name) for name in ("batch_size", "validation_batch_size")}
            refuse("the batches are made already, by `make_pipeline`", **sizes)
        if "validation_data" in kwargs:
            kwargs["validation_data"] = for_validation(kwargs["validation_data"])
        if keys:
            self.spec = self.spec.changed(multi_label=ONE_LABEL not in keys)
        return super().fit(x, *args, shuffle=shuffle, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras's `evaluate`: the loss. For AP, see `keras_yolov3.evaluate`."""
        return super().evaluate(for_validation(x), *args, **kwargs)

    def compute_loss(
        self,
        x: Tensor = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        if not isinstance(y, dict) or "predictors" not in y:
            raise InputError("Expected encoded targets. Pass the data through make_pipeline first.")
        refuse(_WEIGHTS_REFUSED, sample_weight=sample_weight)
        loss = self.loss_layer(y, keras.tree.flatten(y_pred), heads=self.heads)
        return loss + super().compute_loss(x, y, y_pred) if self.losses else loss  # regularisers

    def compute_metrics(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        logs = super().compute_metrics(*args, **kwargs)
        # Across machines Keras averages each log over its first axis, which a scalar lacks.
        if getattr(getattr(self, "distribute_strategy", None), "cluster_resolver", None):
            return {name: ops.reshape(value, [1]) for name, value in logs.items()}
        return logs

    def get_config(self) -> dict[str, Any]:
        stored = {"spec": self.spec, "plan": self.plan}
        options = {
            "name": self.name,
            "dtype": self.dtype_policy.name,
            "frozen": self.frozen_parts(),
        }
        return options | msgspec.json.decode(msgspec.json.encode(stored))

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "YOLOv3":
        spec = Spec.from_dict(config["spec"], "The model")
        plan = msgspec.convert(config["plan"], Plan)
        options = {"dtype": config.get("dtype"), "name": config["name"]}
        model = cls(spec.class_names, plan, size=spec.size, anchors=spec.anchors, **options)
        model.spec = spec
        model.set_frozen(config.get("frozen", []))
        return model

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        loss = keras.saving.serialize_keras_object(self.loss_layer)
        return super().get_compile_config() | {"loss": loss, "rates": asdict(self.rates)}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        arguments = keras.saving.deserialize_keras_object(config)
        rates = Rates(**arguments.pop("rates", {}))
        self.compile(**arguments)
        self.rates = rates
        self.optimizer.build(self.trainable_variables)

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        # Under tf.distribute Keras builds by averaging the replicas' first batches, which fails
        # across machines and costs a batch. All but the optimiser is built already.
        if keras.backend.backend() != "tensorflow":
            super()._maybe_symbolic_build(*args, **kwargs)
        elif self.compiled and not self.optimizer.built:
            with self.distribute_strategy.scope():
                self.optimizer.build(self.trainable_variables)

    def __dir__(self) -> list[str]:
        # Keras saves whatever `dir` leads to, and the backbone's weights are this model's own.
        return [name for name in super().__dir__() if name != "backbone"]

    def _parts(self) -> dict[str, keras.Layer]:
        """All that can be frozen, the whole before its parts."""
        blocks = {block.name: block for block in self.blocks().values()}
        norms = {f"{name}/norm": b.norm for name, b in blocks.items() if b.conv.batch_norm}
        return {"model": self, **blocks, **norms}

    def _start_as_background(self) -> None:
        blocks, row = self.blocks(), 5 + len(self.spec.class_names)
        for block in map(blocks.__getitem__, self.plan.outputs):
            bias = np.zeros(block.conv.filters, np.float32)
            bias[4::row] = OBJECTNESS_PRIOR
            bias.reshape(-1, row)[:, 5:] = -np.log(max(row - 6, 1))  # each class at 1 / classes
            block.channel_weights()[0].assign(bias)
            block.kernel.assign(block.kernel * 0.1)


def _checked_anchors(anchors: Any, masks: list[tuple[int, ...]]) -> list[list[float]]:
    needed = max(map(max, masks)) + 1
    pairs = np.array(anchors if anchors is not None else [], float)
    if pairs.shape[1:] != (2,) or len(pairs) < needed or not (pairs > 0).all():
        raise InputError(f"Expected {needed} anchors of positive width and height, got {anchors}.")
    return pairs.tolist()
