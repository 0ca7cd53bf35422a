"""`fit_anchors`: the anchors that suit a split."""

import numpy as np

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import box_shapes, input_size
from keras_yolov3.errors import InputError, check_choice
from keras_yolov3.geometry.anchors import cluster_shapes
from keras_yolov3.geometry.resize import ResizeMode, Size


def fit_anchors(
    split: Split, size: int | str | Size = 416, k: int = 9, resize: ResizeMode = "letterbox"
) -> np.ndarray:
    """Anchors by k-means on a split's boxes, with each class having the same say.

    Args:
        split: Usually `data["train"]`.
        size: The model's input: height and width, or its long side.
        k: How many. `yolov3` takes 9 and `yolov3-tiny` takes 6.
        resize: How the model brings a photo to that size.

    Returns:
        `[k, 2]` widths and heights in input pixels, smallest first.

    Raises:
        InputError: If the split has no boxes, or `k` is not from 1 to 100.

    Example:
        >>> data = yolo.load_dataset("photos")
        >>> anchors = yolo.fit_anchors(data["train"], size=320, k=6)
        >>> model = yolo.YOLOv3(data.class_names, "yolov3-tiny", size=320, anchors=anchors)
    """
    if not isinstance(split, Split):
        raise InputError(f'Expected a split such as data["train"], got {split!r}.')
    check_choice("resize mode", resize, ("letterbox", "stretch"))
    shapes, labels = box_shapes(split, input_size(split, size), resize)
    return cluster_shapes(shapes, k, labels)
