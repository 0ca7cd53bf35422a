"""What `Detector` needs of a runtime."""

import json
import time
from collections.abc import Sequence
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.errors import InputError
from keras_yolov3.formats import SPEC_FILE

RawDetections = tuple[np.ndarray, np.ndarray, np.ndarray]
"""One image's `[n, 4]` boxes in input pixels, `[n]` scores and `[n]` labels, best first."""

PADDED_OUTPUTS = ("boxes", "scores", "labels", "num_detections")

Precision = Literal["float32", "bfloat16"]


@runtime_checkable
class Engine(Protocol):
    spec: Spec
    batch_size: int
    """How many images a call should get, when there are that many."""

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        """Detect in uint8 RGB images of exactly the spec's size. Any thread may call this."""


def unpadded(
    boxes: Any, scores: Any, labels: Any, num_detections: Any, **_: Any
) -> list[RawDetections]:
    """Each image's detections, from a graph's padded outputs for a batch."""
    columns = map(np.asarray, (boxes, scores, labels, num_detections))
    return [(b[:n], s[:n], c[:n]) for b, s, c, n in zip(*columns, strict=True)]


def read_spec(stored: bytes | str, source: object) -> Spec:
    try:
        fields = json.loads(stored)
    except ValueError:
        raise InputError(f"{source} is damaged: its {SPEC_FILE} is not JSON.") from None
    return Spec.from_dict(fields, source)


def milliseconds(engine: Engine, inputs: Sequence[np.ndarray], seconds: float = 0.2) -> float:
    """For one input, in the quickest of as many calls as fill that time, and of at least three."""
    marks = [time.perf_counter()]
    while len(marks) < 4 or marks[-1] - marks[0] < seconds:
        engine(inputs)
        marks.append(time.perf_counter())
    return 1e3 * float(np.diff(marks).min()) / len(inputs)
