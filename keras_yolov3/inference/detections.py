"""The one result type."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from keras_yolov3.errors import InputError
from keras_yolov3.files.images import Photo, read_photo
from keras_yolov3.geometry.overlap import to_xywh
from keras_yolov3.geometry.resize import Size
from keras_yolov3.inference.drawing import draw_boxes


@dataclass(frozen=True)
class Counts:
    """What has been tracked in a video so far, by class name."""

    objects: dict[str, int]
    """Distinct ones."""
    crossings: dict[str, dict[str, int]]
    """Of the line, if there is one: `left` and `right`, or `up` and `down` for a level one."""

    def lines(self) -> list[str]:
        crossed = (f"crossed {way}: {spoken(counts)}" for way, counts in self.crossings.items())
        return [f"in all: {spoken(self.objects)}", *crossed]


def spoken(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n} {name}" for name, n in Counter(counts).most_common()) or "nothing"


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """The `n` objects found in one photo, best first. Index it as a NumPy array to filter it.

    Example:
        >>> found = yolo.Detector("run/model.tflite")("photo.jpg")
        >>> drawn = found[found.scores > 0.5].draw("photo.jpg")
    """

    boxes: np.ndarray
    """`[n, 4]` float32: x1, y1, x2, y2 in the pixels of the upright photo."""
    scores: np.ndarray
    """`[n]` float32."""
    labels: np.ndarray
    """`[n]` int32 indices into `class_names`."""
    class_names: tuple[str, ...]
    size: Size
    """The upright photo's height and width."""
    frame: int | None = None
    time: float | None = None
    """In a video: the frame's number, and its seconds from the first."""
    tracks: np.ndarray | None = None
    """When tracking: `[n]` ids, or −1 for an object that has not yet been seen twice."""
    counts: Counts | None = None

    def __post_init__(self) -> None:
        shapes, n = [self.boxes.shape, self.scores.shape, self.labels.shape], len(self.scores)
        if shapes != [(n, 4), (n,), (n,)]:
            raise InputError(f"Expected [n, 4] boxes, [n] scores and [n] labels, got {shapes}.")

    @property
    def names(self) -> list[str]:
        return [self.class_names[label] for label in self.labels.tolist()]

    @property
    def xywh(self) -> np.ndarray:
        """The boxes as COCO has them: left, top, width and height."""
        return to_xywh(self.boxes)

    @property
    def centres(self) -> np.ndarray:
        """`[n, 2]`: x, y."""
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Any) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[which])
        columns = {name: vars(self)[name] for name in ("boxes", "scores", "labels", "tracks")}
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})

    def __repr__(self) -> str:
        shown = ", ".join(self.captions[:5]) + (", …" if len(self) > 5 else "")
        return f"<{len(self)} detections{': ' if shown else ''}{shown}>"

    def draw(self, photo: Photo) -> np.ndarray:
        """The photo's RGB pixels with these boxes on them."""
        pixels = read_photo(photo)
        if pixels.shape[:2] != tuple(self.size):
            raise InputError(
                f"These boxes are on a photo of size {self.size}, not {pixels.shape[:2]}."
            )
        return draw_boxes(pixels, self.boxes, self.labels, self.names, self.scores, self.tracks)

    def to_supervision(self) -> Any:
        """As `supervision.Detections`, for its trackers and annotators."""
        import supervision

        return supervision.Detections(
            xyxy=self.boxes,
            confidence=self.scores,
            class_id=self.labels,
            tracker_id=self.tracks,
            data={"class_name": np.array(self.names, str)},
        )

    @property
    def captions(self) -> list[str]:
        return [f"{name} {score:.2f}" for name, score in zip(self.names, self.scores, strict=True)]
