"""Random changes to a batch of examples, in OpenCV. Boxes follow their pixels."""

from collections.abc import Sequence
from typing import Annotated

import cv2
import msgspec
import numpy as np

from keras_yolov3.geometry.resize import FILL, Size
from keras_yolov3.pipeline.examples import CROWD, Example

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

MIN_VISIBLE = 0.25
"""A box that is cropped to less than this share of its area is no longer an object."""


class Augmentation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How much each example is changed. Zero turns a change off.

    Example:
        >>> for_text = yolo.Augmentation(flip=0, mosaic=0.5)
    """

    flip: Share = 0.5
    """The chance of a left-right mirror."""
    scale: Share = 0.1
    """Zoom by up to 1 + scale, in or out."""
    shift: Share = 0.1
    """Move by up to this share of the input."""
    colour: Share = 0.2
    """Change brightness and saturation by up to this share, and hue by a tenth of it."""
    mosaic: Share = 0.0
    """The chance that an image is made of four crops from the batch."""

    def __call__(
        self, examples: Sequence[Example], size: Size, rng: np.random.Generator
    ) -> list[Example]:
        """An example of exactly `size` for each of `examples`, which are at training scale."""
        batch = []
        for example in examples:
            if rng.random() < self.mosaic:
                others = [examples[i] for i in rng.integers(len(examples), size=3)]
                batch.append(self._mosaic([example, *others], size, rng))
            else:
                batch.append(self._view(example, size, rng))
        return batch

    def _mosaic(self, four: list[Example], size: Size, rng: np.random.Generator) -> Example:
        y, x = (rng.uniform(0.25, 0.75, 2) * size).astype(int)
        rows, columns = [(0, y), (y, size[0])], [(0, x), (x, size[1])]
        tiles = [(*row, *column) for row in rows for column in columns]
        pixels, boxes, labels = np.empty((*size, 3), np.uint8), [], []
        for example, (top, bottom, left, right) in zip(four, tiles, strict=True):
            view = self._view(example, (bottom - top, right - left), rng)
            pixels[top:bottom, left:right] = view.pixels
            boxes.append(view.boxes + np.array([left, top, left, top], np.float32))
            labels.append(view.labels)
        return Example(pixels, np.concatenate(boxes), np.concatenate(labels))

    def _view(self, example: Example, size: Size, rng: np.random.Generator) -> Example:
        """The example zoomed, moved, mirrored and recoloured, through a window of `size`."""
        window, extent = np.array(size[::-1]), np.array(example.pixels.shape[1::-1])
        zoom = np.full(2, (1 + self.scale) ** rng.uniform(-1, 1))
        offset = (window - extent * zoom) * rng.random(2)
        offset += window * self.shift * rng.uniform(-1, 1, 2)
        if rng.random() < self.flip:
            zoom[0], offset[0] = -zoom[0], window[0] - offset[0]

        # Boxes count from pixels' corners, and OpenCV from their centres.
        matrix = np.column_stack([np.diag(zoom), offset + (zoom - 1) / 2])
        pixels = self._recoloured(example.pixels, rng)
        pixels = cv2.warpAffine(pixels, matrix, size[::-1], borderValue=(FILL,) * 3)

        whole = np.sort(example.boxes.reshape(-1, 2, 2) * zoom + offset, axis=1)
        seen = whole.clip(0, window)
        seen_area, whole_area = (np.diff(b, axis=1).prod(axis=(1, 2)) for b in (seen, whole))
        keep = seen_area > whole_area * np.where(example.labels == CROWD, 0, MIN_VISIBLE)
        return Example(pixels, seen[keep].reshape(-1, 4).astype(np.float32), example.labels[keep])

    def _recoloured(self, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Brightness, saturation and hue as one matrix: scaled along, and turned about, grey."""
        if not self.colour:
            return pixels
        brightness, saturation, turn = rng.uniform(-1, 1, 3) * self.colour
        grey = np.full((3, 3), 1 / 3)
        hue, _ = cv2.Rodrigues(np.full(3, turn * 0.2 * np.pi / np.sqrt(3)))
        matrix = (1 + brightness) * (grey + (1 + saturation) * (hue - grey))
        return cv2.transform(pixels, matrix)
