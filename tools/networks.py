"""Stand-ins for trained networks, for where the official weights are not to be had."""

from pathlib import Path

import numpy as np
from keras import tree

from keras_yolov3.architecture.plan import Shortcut
from keras_yolov3.files.images import read_input
from keras_yolov3.model import YOLOv3

DARKNET = Path("/usr/share/darknet")
"""Where Debian's package keeps the official cfg files and sample photos."""


def enliven(model: YOLOv3, photo: Path, seed: int = 0) -> YOLOv3:
    """Give a model seeded weights that keep every layer alive, and detections like a real one's.

    On the photo, each head has five predictors with an objectness of a half or more.
    """
    rng, layers = np.random.default_rng(seed), model.plan.layers
    for index, block in model.blocks().items():
        shape, filters = block.kernel.shape, block.conv.filters
        kernel = rng.standard_normal(shape, np.float32) * np.sqrt(2 / np.prod(shape[:3]))
        variance = rng.uniform(0.15, 0.5, filters)
        gamma = rng.uniform(0.8, 1.2, filters) * (
            0.3 if isinstance(layers[index + 1], Shortcut) else 1
        )
        values = [rng.normal(0, 0.1, filters), gamma, rng.normal(0, 0.1, filters), variance]
        block.kernel.assign(kernel * np.sqrt(variance))
        for variable, value in zip(block.channel_weights(), values, strict=False):
            variable.assign(value)

    pixels, _ = read_input(photo, model.size, model.spec.resize)
    pair = np.stack([pixels, pixels])  # one alone may crawl
    outputs = [head[:1] for head in tree.flatten(model(pair))]
    row = 5 + len(model.class_names)
    for index, output in zip(model.plan.yolos, outputs, strict=True):
        block, logits = model.blocks()[index - 1], np.asarray(output).reshape(-1, output.shape[-1])
        spread = np.resize([1, 1, 0.3, 0.3, 3, *[3] * (row - 5)], logits.shape[1]) / logits.std(
            axis=0
        )
        logits = ((logits - logits.mean(axis=0)) * spread).reshape(-1, row)
        shift = np.zeros(row)
        shift[4] = -np.sort(logits[:, 4])[-5]
        shift[5:] = 1 - np.quantile(logits[np.argsort(logits[:, 4])[-5:], 5:].max(axis=1), 0.75)
        mean = np.asarray(output).mean(axis=(0, 1, 2))
        block.kernel.assign(block.kernel * spread)
        block.bias.assign((block.bias - mean) * spread + np.resize(shift, len(spread)))
    return model
