"""What `Detector` needs of a runtime."""

import json
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.errors import InputError

RawDetections = tuple[np.ndarray, np.ndarray, np.ndarray]
"""One image's `[n, 4]` boxes in input pixels, `[n]` scores and `[n]` labels, best first."""

SPEC_FILE = "keras_yolov3.json"
"""What the spec is called inside a `.tflite` file and a SavedModel's `assets.extra`."""


@runtime_checkable
class Engine(Protocol):
    spec: Spec
    batch_size: int
    """How many images a call should get, when there are that many."""

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        """Detect in uint8 RGB images of exactly the spec's size. Any thread may call this."""


def read_spec(stored: bytes, source: object) -> Spec:
    try:
        fields = json.loads(stored)
    except ValueError:
        raise InputError(f"{source} is damaged: its {SPEC_FILE} is not JSON.") from None
    return Spec.from_dict(fields, source)
