"""Overlap and suppression of boxes in NumPy, for host code that must not load Keras."""

import cv2
import numpy as np


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    """`[n, 4]` corners as left, top, width and height."""
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])


def pairwise_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`[n, m]` intersection over union of `[n, 4]` and `[m, 4]` boxes, x1 y1 x2 y2."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    intersection = sides.clip(min=0).prod(axis=-1)
    area_a, area_b = ((x[:, 2:] - x[:, :2]).prod(axis=-1) for x in (a, b))
    return intersection / (area_a[:, None] + area_b - intersection).clip(min=1e-9)


def survivors(boxes: np.ndarray, scores: np.ndarray, groups: np.ndarray, iou: float) -> np.ndarray:
    """Greedy NMS within each group, by OpenCV: the indices of what is left, best first."""
    kept = cv2.dnn.NMSBoxesBatched(
        to_xywh(boxes).tolist(), scores.tolist(), groups.tolist(), 0, iou
    )
    return np.array(kept, np.int64)
