"""Writing Darknet's label files, which are also the YOLO text format."""

from pathlib import Path

import numpy as np

from keras_yolov3.geometry.resize import Size


def write_labels(path: Path, boxes: np.ndarray, labels: np.ndarray, size: Size) -> None:
    """A line for each of `[n, 4]` pixel boxes: class, centre and shape, in fractions of `size`."""
    low, high = boxes[:, :2] / size[::-1], boxes[:, 2:] / size[::-1]
    np.savetxt(path, np.column_stack([labels, (low + high) / 2, high - low]), "%d" + " %.6f" * 4)
