"""Conversion to ONNX, by tf2onnx, of the same network and suppression that every format has."""

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import helper, numpy_helper

from keras_yolov3 import __version__
from keras_yolov3.acceleration.folding import Network
from keras_yolov3.architecture.spec import Spec
from keras_yolov3.deploy.int8 import Int8Network, Site
from keras_yolov3.deploy.tflite_graph import head_name
from keras_yolov3.formats import ONNX_PRODUCER, SPEC_FILE
from keras_yolov3.geometry.grid import Head
from keras_yolov3.inference.engines.engine import PADDED_OUTPUTS
from keras_yolov3.model.decoding import flatten_heads
from keras_yolov3.model.suppression import decode_likely, suppress

_OPSET = 17


class OnnxInt8Network(Int8Network):
    """Its kernels are rounded here, since tf2onnx has no rule for ranges by channel."""

    def rounded(self, site: Site, x: tf.Tensor) -> tf.Tensor:
        if site[1] != "kernel":
            return super().rounded(site, x)
        kernel = np.asarray(self.weights[site[0]][0])
        levels, scales = _levels(kernel.T)
        return tf.constant((levels * scales).T)


def convert(network: Network, heads: list[Head], spec: Spec, int8: bool) -> onnx.ModelProto:
    """From `image`, `[1, height, width, 3]` uint8, to detections. The heads keep their names."""

    def run(image: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = network(tf.cast(image, tf.float32))
        logits, table = flatten_heads(outputs, heads)
        found = suppress(*decode_likely(logits[0], table, spec.score), spec)
        named = {name: part[None] for name, part in found._asdict().items()}
        return named | {head_name(i): output for i, output in enumerate(outputs)}

    image = tf.TensorSpec([1, *spec.size, 3], tf.uint8, "image")
    model, _ = tf2onnx.convert.from_function(tf.function(run, autograph=False), [image], _OPSET)
    del model.graph.output[:]
    rows = 1, spec.max_detections
    shapes, types = (
        [(*rows, 4), rows, rows, (1,)],
        [onnx.TensorProto.FLOAT] * 2 + [onnx.TensorProto.INT32] * 2,
    )
    for name, shape, kind in zip(PADDED_OUTPUTS, shapes, types, strict=True):
        model.graph.output.append(helper.make_tensor_value_info(name, kind, shape))
    if int8:
        _store_as_integers(model.graph)
    model.producer_name, model.producer_version = ONNX_PRODUCER, __version__
    model.metadata_props.add(key=SPEC_FILE, value=spec.to_json())
    return model


def _levels(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A `[filters, inputs of a group, size, size]` kernel as integers, and each filter's scale.

    Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights overflow. Depthwise
    kernels take another path.
    """
    top = 127 if kernel.shape[1] == 1 else 63
    scales = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-8) / top
    return np.round(kernel / scales).astype(np.int8), scales


def _store_as_integers(graph: onnx.GraphProto) -> None:
    """Replace each kernel that was rounded with its integers and a `DequantizeLinear`."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for name in sorted({node.input[1] for node in graph.node if node.op_type == "Conv"}):
        levels, scales = _levels(kernel := numpy_helper.to_array(constants[name]))
        if np.abs(levels - kernel / scales).max() > 0.01:
            continue
        parts = {"levels": levels, "scales": scales.ravel(), "zeros": levels[:, 0, 0, 0] * 0}
        names = [f"{name}/{part}" for part in parts]
        graph.initializer.remove(constants[name])
        graph.initializer.extend(map(numpy_helper.from_array, parts.values(), names))
        graph.node.insert(0, helper.make_node("DequantizeLinear", names, [name], axis=0))
