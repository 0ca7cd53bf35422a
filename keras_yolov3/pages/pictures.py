"""A photo, or a part of one, with boxes that the page draws over it. Their names stay text."""

import io
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from keras_yolov3.pages.rendering import data_url


class Mark(NamedTuple):
    box: np.ndarray
    """x1, y1, x2, y2."""
    style: str
    """A class in the style sheet."""
    caption: str = ""
    """It goes under the picture, where it hides nothing, once for all the marks that share it."""


class Picture(NamedTuple):
    url: str
    width: int
    height: int
    marks: list[Mark]
    """In the picture's pixels."""

    @property
    def legend(self) -> dict[tuple[str, str], tuple[str, int]]:
        """Each style and caption's key and count. The key is a number if colour cannot tell."""
        counts = Counter((mark.style, mark.caption) for mark in self.marks if mark.caption)
        styles, numbers = Counter(style for style, _ in counts), itertools.count(1)
        return {
            entry: (str(next(numbers)) if styles[entry[0]] > 1 else "", count)
            for entry, count in sorted(counts.items())
        }


def picture(
    pixels: np.ndarray, marks: Sequence[Mark], side: int, window: np.ndarray | None = None
) -> Picture:
    """The photo, or the `window` x1, y1, x2, y2 of it, with a long side of `side` pixels."""
    corners = np.array([0, 0, *pixels.shape[1::-1]]) if window is None else window
    scale = side / (corners[2:] - corners[:2]).max()
    width, height = (max(1, round(length * scale)) for length in corners[2:] - corners[:2])
    shown = Image.fromarray(pixels).resize((width, height), box=tuple(corners), reducing_gap=2)
    shown.save(file := io.BytesIO(), "JPEG", quality=80)
    moved = [m._replace(box=((m.box - np.tile(corners[:2], 2)) * scale).round()) for m in marks]
    return Picture(data_url("jpeg", file.getvalue()), width, height, moved)
