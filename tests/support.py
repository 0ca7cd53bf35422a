"""What several test modules need."""

import io
import re
from pathlib import Path

import numpy as np
from PIL import Image

import keras_yolov3 as yolo
from keras_yolov3.datasets.dataset import Sample


def small_model(names=("a", "b", "c"), **options):
    return yolo.YOLOv3(
        names, **{"architecture": "yolov3-tiny", "width": 0.125, "size": (96, 128)} | options
    )


def random_boxes(rng, shape, size):
    """Boxes of every scale, inside an image of `size`."""
    extent = np.array(size[::-1])
    shapes = extent * np.exp(rng.uniform(-3, -0.1, (*shape, 2)))
    low = rng.random((*shape, 2)) * (extent - shapes)
    return np.concatenate([low, low + shapes], -1).astype(np.float32)


def sample(boxes, labels, crowd=None, difficult=None, areas=None, size=(500, 500)):
    flags = (np.array(given or [False] * len(labels), bool) for given in (crowd, difficult))
    return Sample(
        "photo.jpg", None, size, np.float32(boxes).reshape(-1, 4), np.int32(labels), *flags, areas
    )


def found(boxes, scores, labels, names=("cat", "dog")):
    return yolo.Detections(
        np.float32(boxes).reshape(-1, 4), np.float32(scores), np.int32(labels), names, (500, 500)
    )


def rows(detections):
    return detections.boxes, detections.scores, detections.labels


def assert_same(first, second, pixels=0.5, score=1e-3, over=0.1):
    """Each side has detections that score `over`, and each of those has a twin on the other."""
    for (boxes, scores, labels), other in (first, second), (second, first):
        other = [np.asarray(part) for part in other]
        clear = np.asarray(scores) > over
        assert clear.any(), "there is nothing to compare"
        twins = np.abs(np.asarray(boxes)[clear, None] - other[0]).max(-1) <= pixels
        twins &= np.abs(np.asarray(scores)[clear, None] - other[1]) <= score
        twins &= np.asarray(labels)[clear, None] == other[2]
        assert twins.any(axis=1).all(), (
            f"no twin for {np.asarray(boxes)[clear][~twins.any(axis=1)]}"
        )


def examples(page, language="python"):
    """The fenced code blocks of a page of the manual."""
    text = (Path(__file__).parents[1] / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def encoded(pixels, kind="PNG", mode="RGB", **options):
    Image.fromarray(pixels).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def contents(folder):
    """Every file under a folder, with its bytes."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
