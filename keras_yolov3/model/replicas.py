"""Sums over all the devices that share a batch."""

import keras

from keras_yolov3.geometry.boxes import Tensor


def over_all_devices(count: Tensor) -> Tensor:
    """Under `tf.distribute` each replica sees part of the batch. JAX's arrays are global."""
    if keras.backend.backend() != "tensorflow":
        return count
    import tensorflow as tf

    replica = tf.distribute.get_replica_context()
    return replica.all_reduce("SUM", count) if replica else count
