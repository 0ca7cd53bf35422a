"""Starting a model from another's weights."""

import logging
from collections.abc import Sequence

import numpy as np

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.architecture.spec import SHOW_SCORE
from keras_yolov3.errors import listed
from keras_yolov3.model.yolov3 import YOLOv3

log = logging.getLogger(__name__)


def for_classes(source: YOLOv3, class_names: Sequence[str], quietly: bool = False) -> YOLOv3:
    """A new model of the same network, with outputs for other classes."""
    spec = source.spec
    model = YOLOv3(
        class_names, source.plan, size=spec.size, anchors=spec.anchors, resize=spec.resize
    )
    learns_more = None in find_classes(model.class_names, source.class_names)
    threshold = SHOW_SCORE if learns_more else spec.threshold
    model.spec = spec.changed(class_names=model.class_names, threshold=threshold)
    transfer_weights(source, model, quietly)
    return model


def transfer_weights(source: YOLOv3, model: YOLOv3, quietly: bool = False) -> None:
    """Copy all that fits into `model`, layer by layer, and log what is kept and what is lost.

    An output convolution keeps its box and objectness rows, and the rows of classes that have the
    same name in both models.
    """
    matches = find_classes(model.class_names, source.class_names)
    shared = {label: old for label, old in enumerate(matches) if old is not None}
    rows = np.array([(i, i) for i in range(5)] + [(5 + a, 5 + b) for a, b in shared.items()]).T
    outputs = set(model.plan.outputs) & set(source.plan.outputs)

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
    if not quietly:
        _log_transfer(source, model, kept, shared)


def _log_transfer(source: YOLOv3, model: YOLOv3, kept: int, shared: dict[int, int]) -> None:
    names = ", ".join(model.class_names[label] for label in list(shared)[:8])
    which = f" ({names}{', …' if len(shared) > 8 else ''})" if shared else ""
    log.info(
        "Kept %d of %d convolutions, with the outputs of %d of %d classes%s.",
        *(kept, len(model.plan.convs), len(shared), len(model.class_names), which),
    )
    if lost := [name for old, name in enumerate(source.class_names) if old not in shared.values()]:
        log.warning(
            "The new model will no longer detect %d of the %d classes that it starts with: %s. "
            "To keep one, train on a dataset that also has labelled photos of it.",
            *(len(lost), len(source.class_names), listed(lost)),
        )
