"""Pictures of coloured shapes, drawn with their boxes: data that needs no download."""

from pathlib import Path

import cv2
import numpy as np

from keras_yolov3.darknet.labels import write_labels
from keras_yolov3.files.images import encode_photo
from keras_yolov3.geometry.resize import Size

CLASS_NAMES = ("disc", "square", "triangle")

_HUES = (0, 110, 55)  # of OpenCV's 180
_TRIES = 7


def draw_shapes(rng: np.random.Generator, size: Size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixels, boxes and labels of a few shapes that do not touch, on a cloudy background."""
    clouds = rng.integers(40, 150, (4, 5, 1)) + rng.integers(0, 30, (4, 5, 3))
    pixels = cv2.resize(clouds.astype(np.uint8), size[::-1], interpolation=cv2.INTER_CUBIC)
    boxes, labels = np.zeros((0, 4), np.float32), []
    for _ in range(_TRIES):
        side = int(min(size) * rng.uniform(0.16, 0.4))
        y, x = (int(rng.integers(extent - side)) for extent in size)
        box = np.array([x, y, x + side, y + side], np.float32)
        if ((boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2])).all(axis=1).any():
            continue
        labels.append(int(rng.integers(len(CLASS_NAMES))))
        boxes = np.vstack([boxes, box])
        hsv = (_HUES[labels[-1]] + rng.integers(-18, 19)) % 180, *rng.integers(150, 256, 2)
        colour = cv2.cvtColor(np.array([[hsv]], np.uint8), cv2.COLOR_HSV2RGB)[0, 0].tolist()
        cv2.fillPoly(
            pixels, [_outline(labels[-1], side - 1) + np.array([x, y])], colour, cv2.LINE_AA
        )
    return pixels, boxes, np.array(labels, np.int32)


def write_shapes(folder: Path, counts: dict[str, int], size: Size) -> None:
    """Write a dataset in the YOLO text format, with that many pictures in each split."""
    rng = np.random.default_rng(0)
    for split, count in counts.items():
        images, texts = folder / split / "images", folder / split / "labels"
        images.mkdir(parents=True)
        texts.mkdir()
        for number in range(count):
            pixels, boxes, labels = draw_shapes(rng, size)
            (images / f"{split}_{number:03}.jpg").write_bytes(encode_photo(pixels))
            write_labels(texts / f"{split}_{number:03}.txt", boxes, labels, size)
    splits = "".join(f"{split}: {split}/images\n" for split in counts)
    (folder / "data.yaml").write_text(f"{splits}names: [{', '.join(CLASS_NAMES)}]\n")


def _outline(label: int, side: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48)
    disc = (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    shapes = disc, [(0, 0), (1, 0), (1, 1), (0, 1)], [(0.5, 0), (1, 1), (0, 1)]
    return (np.array(shapes[label]) * side).round().astype(int)
