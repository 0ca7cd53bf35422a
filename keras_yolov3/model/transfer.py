"""Starting a model from another's weights."""

import numpy as np

from keras_yolov3.class_names import find_classes
from keras_yolov3.model.yolov3 import YOLOv3


def transfer_weights(source: YOLOv3, model: YOLOv3) -> str:
    """Copy all that fits into `model`, layer by layer, and say in a sentence what that was.

    An output convolution keeps its box and objectness rows, and the rows of classes that have the
    same name in both models.
    """
    matches = find_classes(model.class_names, source.class_names)
    shared = {label: old for label, old in enumerate(matches) if old is not None}
    rows = np.array([(i, i) for i in range(5)] + [(5 + a, 5 + b) for a, b in shared.items()]).T
    outputs = {index - 1 for index in model.plan.yolos} & {index - 1 for index in source.plan.yolos}

    old_blocks, blocks, kept = source.blocks(), model.blocks(), 0
    for index in sorted(blocks.keys() & old_blocks.keys()):
        new, old = blocks[index].get_weights(), old_blocks[index].get_weights()
        if index in outputs:
            new = [a.reshape(*a.shape[:-1], -1, 5 + len(model.class_names)) for a in new]
            old = [a.reshape(*a.shape[:-1], -1, 5 + len(source.class_names)) for a in old]
        compared = slice(-1) if index in outputs else slice(None)
        if [a.shape[compared] for a in new] != [a.shape[compared] for a in old]:
            continue
        for variable, values, old_values in zip(blocks[index].weights, new, old, strict=True):
            to, origin = rows if index in outputs else (slice(None), slice(None))
            values[..., to] = old_values[..., origin]
            variable.assign(values.reshape(variable.shape))
        kept += 1

    names = ", ".join(model.class_names[label] for label in list(shared)[:8])
    listed = f" ({names}{', …' if len(shared) > 8 else ''})" if shared else ""
    return (
        f"Kept {kept} of {len(blocks)} convolutions, with the outputs of "
        f"{len(shared)} of {len(model.class_names)} classes{listed}."
    )
