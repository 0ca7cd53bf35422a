"""Boxes and captions on a photo."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from keras_yolov3.inference.fonts import font_for, legible, usual_font


def class_colour(label: int) -> tuple[int, int, int]:
    """A bright colour, with hues a golden angle apart so that neighbours differ."""
    red, green, blue = colorsys.hsv_to_rgb((0.3 + label * 0.618034) % 1, 0.65, 1.0)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_boxes(
    pixels: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray,
    names: Sequence[str],
    scores: np.ndarray | None = None,
    tracks: np.ndarray | None = None,
) -> np.ndarray:
    """A copy of `[height, width, 3]` RGB pixels with `[n, 4]` boxes on it, the first on top."""
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    line, size = max(1, round(max(image.size) / 400)), max(10, round(max(image.size) / 55))
    figures = [""] * len(names) if scores is None else [f" {score:.2f}" for score in scores]
    if tracks is not None:
        figures = [f" #{n}{s}" if n >= 0 else s for n, s in zip(tracks, figures, strict=True)]
    items = list(zip(boxes.tolist(), labels.tolist(), names, figures, strict=True))
    for box, label, *_ in reversed(items):
        pen.rectangle(box, outline=class_colour(label), width=line)
    for (x, y, _, _), label, name, figure in reversed(items):
        if name:
            (text, font), digits = legible(name, label, size), usual_font(size)
            length = font.getlength(text)
            width, height = length + digits.getlength(figure) + 4, size + 3
            x, y = max(0, min(x, image.width - width)), y - height if y >= height else y
            pen.rectangle((x, y, x + width, y + height), fill=class_colour(label))
            baseline = y + digits.getmetrics()[0]
            pen.text((x + 2, baseline), text, "black", font, "ls")
            pen.text((x + 2 + length, baseline), figure, "black", digits, "ls")
    return np.asarray(image)


def draw_tally(
    pixels: np.ndarray, texts: Sequence[str], line: Sequence[float] | None
) -> np.ndarray:
    """A copy with lines of text in its corner, and the line x1, y1, x2, y2 that is counted at."""
    pixels, size = pixels.copy(), max(10, round(max(pixels.shape) / 55))
    if line:
        x1, y1, x2, y2 = np.clip(line, -(2**20), 2**20).round().astype(int).tolist()
        cv2.line(pixels, (x1, y1), (x2, y2), (255, 255, 0), max(1, size // 8))
    for row, text in enumerate(texts):
        font, top = font_for(text, size) or usual_font(size), row * (size + 4)
        # Only this patch goes through Pillow: a whole frame would take as long as detecting in it.
        if (patch := pixels[top : top + size + 4, : int(font.getlength(text)) + 7]).size:
            image = Image.new("RGB", patch.shape[1::-1])
            ImageDraw.Draw(image).text((3, 0), text, "white", font)
            patch[:] = image
    return pixels
