"""Small objects in a very large photo, found by looking at it in overlapping tiles."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from keras_yolov3.errors import InputError
from keras_yolov3.files.images import Photo, read_photo
from keras_yolov3.geometry.overlap import survivors
from keras_yolov3.geometry.resize import STRIDE, Size
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector

_OVERLAP = 0.25
"""An object up to this share of a tile is whole in one. Larger ones wait for larger tiles."""
_EDGE = 0.01


def detect_tiled(detector: Detector, photo: Photo, tile: int) -> Detections:
    """Detect in tiles of `tile` pixels, then four times that, and so on up to the whole photo."""
    if tile < STRIDE:
        raise InputError(f"Expected tiles of at least {STRIDE} pixels, got {tile}.")
    pixels = read_photo(photo)
    height, width = size = pixels.shape[:2]
    windows = np.array(list(_windows(size, tile)))
    parts = detector.each(pixels[top:bottom, left:right] for left, top, right, bottom in windows)

    kept = []
    for window, found in zip(windows, parts, strict=True):
        # A box against an inner edge is a piece of something that another tile sees whole.
        boxes = found.boxes + np.tile(window[:2], 2).astype(np.float32)
        touches = np.abs(boxes - window) < _EDGE * (window[2] - window[0])
        kept.append(
            replace(found, boxes=boxes)[~(touches & (window != [0, 0, width, height])).any(axis=1)]
        )
    boxes, scores, labels = (
        np.concatenate([getattr(k, name) for k in kept]) for name in ("boxes", "scores", "labels")
    )
    merged = Detections(boxes, scores, labels, detector.class_names, size)
    # Each tile is suppressed already. This removes what two tiles both saw, without TensorFlow.
    merged = merged[survivors(boxes, scores, labels, detector.spec.iou)]
    if detector.spec.multi_label:
        return merged
    one_group = np.zeros_like(merged.labels)
    return merged[survivors(merged.boxes, merged.scores, one_group, detector.spec.repeat_iou)]


def _windows(size: Size, tile: int) -> Iterator[tuple[int, int, int, int]]:
    rows, columns = (_spans(extent, tile) for extent in size)
    yield from ((left, top, right, bottom) for top, bottom in rows for left, right in columns)
    if tile < max(size):
        yield from _windows(size, round(tile / _OVERLAP))


def _spans(extent: int, tile: int) -> list[tuple[int, int]]:
    slack = max(0, extent - tile)
    starts = np.linspace(0, slack, 1 + math.ceil(slack / (tile * (1 - _OVERLAP)))).astype(int)
    return [(start, min(start + tile, extent)) for start in starts.tolist()]
