"""The model that a run starts from: sized for the data, and holding all weights that fit."""

import logging

import numpy as np

from keras_yolov3.darknet.weights import read_weights
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import (
    box_shapes,
    detections_needed,
    input_size,
    is_multi_label,
    long_side_for,
)
from keras_yolov3.geometry.anchors import cluster_shapes, coverage
from keras_yolov3.loading import model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.transfer import transfer_weights
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.start import Start

log = logging.getLogger(__name__)

_USABLE_ANCHORS = 0.45
"""A trained model keeps its anchors down to this mean IoU: its heads have learnt their sizes."""
_MOST_GROWTH = 2
"""How many times its usual side a trained start's input may grow, for small objects."""


def initial_model(recipe: Recipe, split: Split, start: Start, given: YOLOv3 | None) -> YOLOv3:
    plan, source, long_side, resize, is_sized = start
    if not is_sized:
        long_side = long_side_for(split, long_side, long_side * (_MOST_GROWTH if source else 1))
    size = input_size(split, recipe.size or long_side + -long_side % plan.stride, plan.stride)
    resize = recipe.resize or resize
    shapes, labels = box_shapes(split, size, resize)
    count = 1 + max(max(yolo.mask) for yolo in plan.yolos.values())
    if recipe.anchors:
        anchors, origin = np.array(recipe.anchors), "the recipe's"
    elif (
        source
        and len(source.anchors) >= count
        and coverage(shapes, source.anchors).mean_iou >= _USABLE_ANCHORS
    ):
        anchors, origin = source.anchors, "kept"
    else:
        anchors, origin = cluster_shapes(shapes, count, labels), "fitted"

    model = YOLOv3(
        split.class_names, plan, size=size, anchors=anchors, resize=resize, dtype=recipe.precision
    )
    multi_label = is_multi_label(split) if recipe.multi_label is None else recipe.multi_label
    model.spec = model.spec.changed(
        max_detections=detections_needed(split), multi_label=multi_label
    )
    pairs = " ".join(f"{w:g},{h:g}" for w, h in anchors)
    log.info("Input %dx%d, by %s. Anchors (%s): %s.", *size, resize, origin, pairs)
    if multi_label and recipe.multi_label is None:
        log.info("Classes share boxes in this data, so an object may be reported under several.")
    if source:
        transfer_weights(source, model)
    elif recipe.weights:
        filled = read_weights(model_path(recipe.weights), model)
        log.info("Kept the first %d of %d convolutions.", filled, len(plan.convs))
    if given:
        model.set_frozen(given.frozen_parts())
    return model
