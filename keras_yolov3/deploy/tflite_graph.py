"""Conversion to TFLite: builtin ops, static shapes, one subgraph."""

import contextlib
import io
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.folding import Network
from keras_yolov3.architecture.spec import Spec
from keras_yolov3.deploy.job import Quantization
from keras_yolov3.geometry.grid import Head
from keras_yolov3.model.decoding import decode, flatten_heads
from keras_yolov3.model.suppression import off_the_gpu, suppress


def head_name(index: int) -> str:
    """What a head's tensor is called, whether it is an output or inside the file."""
    return f"head_{index}"


def convert(
    network: Network, heads: Sequence[Head], spec: Spec, quantize: Quantization | None, raw: bool
) -> bytes:
    """For `int8`, the network must mark its own ranges, as `deploy.int8` does."""

    def run(image: tf.Tensor) -> list[tf.Tensor]:
        outputs = network(image)
        return outputs if raw else _mobile_outputs(outputs, heads, spec)

    # An integer network is traced on floats, and the converter then makes its input uint8.
    image = tf.TensorSpec(
        [1, *spec.size, 3], tf.float32 if quantize == "int8" else tf.uint8, "image"
    )
    function = tf.function(run, autograph=False).get_concrete_function(image)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    if quantize:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if quantize == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if quantize == "int8":
        converter.inference_input_type = tf.uint8
        converter.inference_output_type = tf.int8 if raw else tf.float32
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def _mobile_outputs(
    outputs: Sequence[tf.Tensor], heads: Sequence[Head], spec: Spec
) -> list[tf.Tensor]:
    """Location as ymin, xmin, ymax, xmax in fractions of the input; category; score; count."""
    # A GPU gets the network alone. In its float16, boxes would step by up to a pixel.
    outputs = [off_the_gpu(output, head_name(i)) for i, output in enumerate(outputs)]
    logits, table = flatten_heads(outputs, heads)
    found = suppress(*decode(logits, table[None]), spec)
    location = tf.gather(found.boxes, [1, 0, 3, 2], axis=1) / np.array(spec.size * 2, np.float32)
    parts = tf.clip_by_value(location, 0, 1), found.labels, found.scores, found.num_detections
    return [tf.expand_dims(tf.cast(part, tf.float32), 0) for part in parts]
