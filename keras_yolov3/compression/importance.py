"""How much the loss would suffer without each channel (Liu et al., 2021, Group Fisher Pruning)."""

from functools import partial

import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.folding import affine, fold
from keras_yolov3.compression.channels import channel_ids
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.model import YOLOLoss, YOLOv3
from keras_yolov3.model.blocks import ACTIVATIONS
from keras_yolov3.model.wiring import wire
from keras_yolov3.pipeline.tf_data import make_pipeline
from keras_yolov3.progress import progress

_BATCH, _BATCHES = 4, 24


def importance(model: YOLOv3, split: Split, seed: int) -> np.ndarray:
    """By channel id: the mean square of a photo's change in loss, to first order.

    A channel is taken to be replaced by its mean, which batch norm soon makes up for.
    """
    plan, weights, loss = model.plan, fold(model), YOLOLoss()
    ids = channel_ids(plan)
    count = 1 + max(int(own.max()) for own in ids)

    def changes(images: tf.Tensor, targets: dict[str, tf.Tensor]) -> tf.Tensor:
        """`[ids, batch]`, summed over all the convolutions that mix a channel with others."""
        read: dict[int, tf.Tensor] = {}

        def block(index: int, x: tf.Tensor) -> tf.Tensor:
            if index and plan.convs[index].groups == 1:
                x = read[index] = tf.identity(x)  # so that its gradient is this reader's alone
            return ACTIVATIONS[plan.convs[index].activation](
                affine(plan, index, *weights[index], x)
            )

        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(pixels := tf.cast(images, tf.float32))
            outputs = wire(plan, pixels, {index: partial(block, index) for index in weights})
            cost = loss(targets, outputs, heads=model.heads)
        gradients = tape.gradient(cost, read, unconnected_gradients="zero")
        terms = [
            tf.reduce_sum(gradients[i] * (x - tf.reduce_mean(x, (0, 1, 2))), (1, 2))
            for i, x in read.items()
        ]
        owners = np.concatenate([ids[index - 1] for index in read])
        return tf.math.unsorted_segment_sum(tf.transpose(tf.concat(terms, 1)), owners, count)

    batches = make_pipeline(split, model, _BATCH, augment=True, seed=seed).repeat().take(_BATCHES)
    graph = tf.function(changes, batches.element_spec, autograph=False)
    found = [graph(*batch) for batch in progress(batches, "Ranking channels", total=_BATCHES)]
    return np.square(np.hstack(found)).mean(axis=1)
