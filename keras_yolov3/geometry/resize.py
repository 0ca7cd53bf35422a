"""Where a photo lands in the network's input, and the way back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from keras_yolov3.errors import InputError

Size = tuple[int, int]
"""Height and width, in pixels."""

ResizeMode = Literal["letterbox", "stretch"]

STRIDE = 32
MAX_SIDE = 8192
FILL = 128


def parse_size(size: int | str | Size, stride: int = STRIDE) -> Size:
    """Read `416`, `"416"`, `"320x416"` or `(320, 416)`. One number is a square."""
    parts = (
        size if isinstance(size, tuple | list) else str(size).lower().replace("×", "x").split("x")
    )
    if len(parts) not in (1, 2) or not all(str(part).strip().isdecimal() for part in parts):
        raise InputError(f"Expected a size such as 416 or 320x416 (height x width), got {size!r}.")
    height, width = int(parts[0]), int(parts[-1])
    if not all(0 < side <= MAX_SIDE and side % stride == 0 for side in (height, width)):
        raise InputError(
            f"Each side of the input must be a multiple of {stride}, up to {MAX_SIDE}; got {size}."
        )
    return height, width


def fit_size(photo_sizes: np.ndarray, long_side: int, stride: int = STRIDE) -> Size:
    """The smallest input that holds nine in ten of `[n, 2]` photos at the given long side."""
    scaled = photo_sizes * long_side / photo_sizes.max(axis=1, keepdims=True)
    # A few pixels over a multiple of the stride are not worth another row of cells.
    cells = np.ceil(np.quantile(scaled, 0.9, axis=0) / stride - 0.125).clip(min=1)
    cells[cells.argmax()] = long_side // stride
    return int(cells[0]) * stride, int(cells[1]) * stride


@dataclass(frozen=True, slots=True)
class Placement:
    """A photo of size `photo`, resized to `inner` and centred in an input of size `outer`."""

    photo: Size
    inner: Size
    outer: Size

    @classmethod
    def of(cls, photo: Size, size: Size, mode: ResizeMode) -> "Placement":
        if mode == "stretch":
            return cls(photo, size, size)
        # In integers, so that the graph's copy of this rule rounds the same way.
        (h, w), (height, width) = photo, size
        inner = min(height, (h * width + w // 2) // w), min(width, (w * height + h // 2) // h)
        return cls(photo, (max(inner[0], 1), max(inner[1], 1)), size)

    @property
    def corner(self) -> tuple[int, int]:
        """The top and left margins."""
        return (self.outer[0] - self.inner[0]) // 2, (self.outer[1] - self.inner[1]) // 2

    def to_input(self, boxes: np.ndarray) -> np.ndarray:
        """`[n, 4]` boxes in the photo's pixels, moved to the input's."""
        return boxes * (_xyxy(self.inner) / _xyxy(self.photo)) + _xyxy(self.corner)

    def to_photo(self, boxes: np.ndarray) -> np.ndarray:
        """`[n, 4]` boxes in the input's pixels, moved to the photo's and clipped to it."""
        photo = _xyxy(self.photo)
        return ((boxes - _xyxy(self.corner)) * (photo / _xyxy(self.inner))).clip(0, photo)


def _xyxy(yx: tuple[int, int]) -> np.ndarray:
    return np.array(yx[::-1] * 2, np.float32)
