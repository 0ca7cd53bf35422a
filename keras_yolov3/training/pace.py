"""How long the parts of a run take, as forecast by timing the model on this machine."""

import time
from typing import NamedTuple

import numpy as np

from keras_yolov3.inference.engines.graphs import live_engines
from keras_yolov3.model import YOLOv3

_STEP_IN_DETECTIONS = 4
"""Training on a photo takes about as long as detecting in it this many times."""
_EXPORT_IN_SETUPS = 2
"""Reloading, exporting and checking a model take about as long as setting it up this many times."""
_MOST_SETUP_SECONDS = 30
"""A longer one was spent on downloading or on checking photos."""


class Pace(NamedTuple):
    detection: float
    """Seconds a photo."""

    @classmethod
    def of(cls, model: YOLOv3) -> "Pace":
        engine, inputs = live_engines(model)(), [np.zeros((*model.size, 3), np.uint8)] * 4
        marks = [time.perf_counter()]
        for _ in range(4):
            engine(inputs)
            marks.append(time.perf_counter())
        return cls(float(np.diff(marks).min()) / len(inputs))

    def photos_in(self, minutes: float) -> float:
        """Roughly how many one device trains on, with all layers learning."""
        return 60 * minutes / (_STEP_IN_DETECTIONS * self.detection)

    def closing_minutes(self, val_photos: int, setup_seconds: float) -> float:
        """What follows the last step: a validation, another for the report, and the export."""
        export = _EXPORT_IN_SETUPS * min(setup_seconds, _MOST_SETUP_SECONDS)
        return (2 * val_photos * self.detection + export) / 60
