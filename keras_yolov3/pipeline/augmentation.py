"""Random changes to a batch of examples, in OpenCV. Boxes follow their pixels."""

from collections.abc import Sequence
from typing import Annotated

import cv2
import msgspec
import numpy as np

from keras_yolov3.geometry.resize import FILL, Size
from keras_yolov3.pipeline.crops import crop_spot
from keras_yolov3.pipeline.examples import CROWD, Example

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

MIN_VISIBLE = 0.25
"""A box that is cropped to less than this share of its area is no longer an object."""


class Augmentation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How much each example is changed. Zero turns a change off.

    Example:
        >>> for_text = yolo.Augmentation(flip=0, mosaic=0.5)
        >>> from_above = yolo.Augmentation(vertical_flip=0.5, rotate=180)
    """

    flip: Share = 0.5
    """The chance of a left-right mirror."""
    scale: Share = 0.1
    """Zoom by up to 1 + scale, in or out."""
    shift: Share = 0.1
    """Move by up to this share of the input."""
    colour: Share = 0.2
    """Change saturation and brightness by up to this share, the latter down to a half at most, and
    hue by a tenth of it."""
    mosaic: Share = 0.0
    """The chance that an image is made of four crops from the batch."""
    vertical_flip: Share = 0.0
    """The chance of an upside-down mirror, for photos with no top: aerial or microscopic ones."""
    rotate: Annotated[float, msgspec.Meta(ge=0, le=180)] = 0.0
    """Turn by up to this many degrees either way."""

    def __call__(
        self,
        examples: Sequence[Example],
        size: Size,
        rng: np.random.Generator,
        whole: Size | None = None,
    ) -> list[Example]:
        """An example of exactly `size` for each of `examples`, which are at training scale.

        `whole` is the model's input, if `size` is that of a crop from it.
        """
        batch = []
        for example in examples:
            if rng.random() < self.mosaic:
                others = [examples[i] for i in rng.integers(len(examples), size=3)]
                batch.append(self._mosaic([example, *others], size, rng))
            else:
                batch.append(self._view(example, size, rng, whole))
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

    def _view(
        self, example: Example, size: Size, rng: np.random.Generator, whole: Size | None = None
    ) -> Example:
        """The example zoomed, turned, moved, mirrored and recoloured, in a window of `size`."""
        window = np.array(size[::-1])
        linear, offset = self._placement(example, window, rng, whole)
        colours = self._colours(rng)
        # Boxes count from pixels' corners, and OpenCV from their centres.
        matrix = np.column_stack([linear, offset + (linear.sum(axis=1) - 1) / 2])
        fill = FILL / colours[0].sum()  # which recolouring brings back
        pixels = cv2.warpAffine(example.pixels, matrix, size[::-1], borderValue=(fill,) * 3)

        # A turned box is that of the ellipse inside it, since objects seldom fill their corners.
        low, high = example.boxes[:, :2], example.boxes[:, 2:]
        centres = (low + high) / 2 @ linear.T + offset
        reach = np.sqrt(np.square((high - low) / 2) @ np.square(linear.T))
        full = np.stack([centres - reach, centres + reach], axis=1)
        seen = full.clip(0, window)
        seen_area, full_area = (np.diff(b, axis=1).prod(axis=(1, 2)) for b in (seen, full))
        keep = seen_area > full_area * np.where(example.labels == CROWD, 0, MIN_VISIBLE)
        boxes = seen[keep].reshape(-1, 4).astype(np.float32)
        return Example(cv2.transform(pixels, colours), boxes, example.labels[keep])

    def _placement(
        self, example: Example, window: np.ndarray, rng: np.random.Generator, whole: Size | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `[2, 2]` matrix and the offset that take the example's x and y to the window's."""
        zoom = (1 + self.scale) ** rng.uniform(-1, 1)
        photo = np.array(example.pixels.shape[1::-1])
        room = window - photo * zoom
        if whole:
            offset = window * rng.uniform(0.2, 0.8, 2) - crop_spot(example, rng) * zoom
            offset = offset.clip(*np.sort([room, (0, 0)], 0))
        else:
            offset = room * rng.random(2)
        offset += window * self.shift * rng.uniform(-1, 1, 2)
        if whole:  # a crop stops at the input's edge, so a photo's edges look as in detection
            margin = (whole[::-1] - photo) / 2
            offset = np.where(room < 0, offset.clip(room - margin, margin), offset)

        # Mirrors and the turn are about the window's centre.
        turn = np.diag([-1.0 if rng.random() < self.flip else 1.0, 1.0])
        if self.vertical_flip and rng.random() < self.vertical_flip:
            turn[1, 1] = -1
        if self.rotate:
            turn = (
                cv2.getRotationMatrix2D((0, 0), self.rotate * rng.uniform(-1, 1), 1)[:, :2] @ turn
            )
        return turn * zoom, turn @ (offset - window / 2) + window / 2

    def _colours(self, rng: np.random.Generator) -> np.ndarray:
        """Brightness, saturation and hue as one matrix: scaled along, and turned about, grey."""
        if not self.colour:
            return np.eye(3)
        brightness, saturation, turn = rng.uniform(-1, 1, 3) * self.colour
        grey = np.full((3, 3), 1 / 3)
        hue, _ = cv2.Rodrigues(np.full(3, turn * 0.2 * np.pi / np.sqrt(3)))
        return max(1 + brightness, FILL / 255) * (grey + (1 + saturation) * (hue - grey))
