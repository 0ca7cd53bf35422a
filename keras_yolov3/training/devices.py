"""Which devices train, and in what precision."""

import os
from collections.abc import Callable
from functools import cache

import tensorflow as tf

from keras_yolov3.acceleration.hardware import cpu_flags, uses_onednn
from keras_yolov3.pipeline.batches import Batches


def choose_strategy() -> tf.distribute.Strategy:
    """The strategy in scope, else the cluster in `TF_CONFIG`, else all local GPUs."""
    return tf.distribute.get_strategy() if tf.distribute.has_strategy() else _machine_strategy()


@cache
def _machine_strategy() -> tf.distribute.Strategy:
    if "TF_CONFIG" in os.environ:
        return tf.distribute.MultiWorkerMirroredStrategy()
    if len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that validates and writes."""
    return strategy.cluster_resolver is None or strategy.extended.should_checkpoint


def fastest_precision() -> str:
    if gpus := tf.config.list_physical_devices("GPU"):
        generation, _ = tf.config.experimental.get_device_details(gpus[0]).get(
            "compute_capability", (0, 0)
        )
        return (
            "mixed_bfloat16"
            if generation >= 8
            else "mixed_float16"
            if generation == 7
            else "float32"
        )
    native = uses_onednn() and cpu_flags() & {"avx512_bf16", "amx_bf16"}
    return "mixed_bfloat16" if native else "float32"


def distributed(
    strategy: tf.distribute.Strategy, batches: Batches, pipeline: Callable[[], tf.data.Dataset]
) -> tf.data.Dataset:
    """Have each machine make only its own devices' batches."""

    def shard(context: tf.distribute.InputContext) -> tf.data.Dataset:
        batches.shard = slice(context.input_pipeline_id, None, context.num_input_pipelines)
        return pipeline()

    return strategy.distribute_datasets_from_function(shard) if batches.replicas > 1 else pipeline()
