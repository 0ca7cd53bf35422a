"""The raw heads of a model or an export, to compare where there are no detections to compare."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from keras_yolov3.deploy.tflite import head_name
from keras_yolov3.loading import load_model
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.folding import fold, run_folded


def read_heads(model: YOLOv3 | Path, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each head's `[len(inputs), rows, columns, channels]` float logits."""
    if isinstance(model, Path) and model.suffix.lower() == ".tflite":
        return _tflite_heads(model, inputs)
    pixels = np.stack([*inputs, inputs[0]])  # never one alone: see `hardware.single_images_crawl`
    if isinstance(model, Path) and model.is_dir():
        served = tf.saved_model.load(str(model))
        outputs = served.network(pixels)
    else:
        loaded = load_model(model)
        outputs = run_folded(loaded.plan, fold(loaded), pixels)
    return [output.numpy()[:-1] for output in outputs]


def _tflite_heads(path: Path, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    interpreter = Interpreter(
        str(path),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    tensors = {tensor["name"]: tensor for tensor in interpreter.get_tensor_details()}
    heads = [tensors[head_name(i)] for i in range(len(tensors)) if head_name(i) in tensors]

    def logits(head: dict) -> np.ndarray:
        scale, zero = head["quantization"]
        return (interpreter.get_tensor(head["index"]).astype(np.float32) - zero) * (scale or 1)

    found = []
    for pixels in inputs:
        interpreter.set_tensor(tensors["image"]["index"], pixels[None])
        interpreter.invoke()
        found.append([logits(head) for head in heads])
    return [np.concatenate(head) for head in zip(*found, strict=True)]
