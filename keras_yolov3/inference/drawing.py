"""Boxes and captions on a photo."""

import colorsys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def class_colour(label: int) -> tuple[int, int, int]:
    """A bright colour, with hues a golden angle apart so that neighbours differ."""
    red, green, blue = colorsys.hsv_to_rgb((0.3 + label * 0.618034) % 1, 0.65, 1.0)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_boxes(
    pixels: np.ndarray, boxes: np.ndarray, labels: np.ndarray, captions: Sequence[str]
) -> np.ndarray:
    """A copy of `[height, width, 3]` RGB pixels with `[n, 4]` boxes on it, the first on top."""
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    line = max(1, round(max(image.size) / 400))
    font = _font(max(10, round(max(image.size) / 55)))
    items = list(zip(boxes.tolist(), map(class_colour, labels.tolist()), captions, strict=True))
    for box, colour, _ in reversed(items):
        pen.rectangle(box, outline=colour, width=line)
    for (x, y, _, _), colour, caption in reversed(items):
        if caption:
            width, height = font.getlength(caption) + 4, font.size + 3
            x, y = max(0, min(x, image.width - width)), y - height if y >= height else y
            pen.rectangle((x, y, x + width, y + height), fill=colour)
            pen.text((x + 2, y), caption, fill="black", font=font)
    return np.asarray(image)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu, which has accents, Greek and Cyrillic, from Matplotlib's folder where it is there."""
    if (matplotlib := find_spec("matplotlib")) and matplotlib.origin:
        folder = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
        return ImageFont.truetype(folder / "DejaVuSans.ttf", size)
    return ImageFont.load_default(size)  # type: ignore[return-value]
