"""How long the parts of a run take, as forecast by timing the model on this machine."""

from typing import NamedTuple

import numpy as np

from keras_yolov3.inference.engines.engine import milliseconds
from keras_yolov3.inference.engines.graphs import live_engines
from keras_yolov3.model import YOLOv3

_STEP_IN_DETECTIONS = 4
"""Training on a photo takes about as long as detecting in it this many times."""
_EXPORT_IN_SETUPS = 2
"""Reloading, exporting and checking a model take about as long as setting it up this many times."""
_MOST_SETUP_SECONDS = 30
"""A longer one was spent on downloading or on checking photos."""


class Pace(NamedTuple):
    minutes: float
    """What the whole run may take."""
    detection: float
    """Seconds a photo."""

    @classmethod
    def of(cls, model: YOLOv3, minutes: float) -> "Pace":
        engine, inputs = live_engines(model)(), [np.zeros((*model.size, 3), np.uint8)] * 4
        engine(inputs)  # builds the graph
        return cls(minutes, milliseconds(engine, inputs, seconds=1) / 1e3)

    @property
    def photos(self) -> float:
        """Roughly how many one device trains on, with all layers learning."""
        return 60 * self.minutes / (_STEP_IN_DETECTIONS * self.detection)

    def training_minutes(
        self, val_photos: int, spent_seconds: float, setup_seconds: float
    ) -> float:
        """What is left for the epochs, which is at least a quarter.

        After the last step come a validation, another for the report, and the export.
        """
        export = _EXPORT_IN_SETUPS * min(setup_seconds, _MOST_SETUP_SECONDS)
        others = spent_seconds + 2 * val_photos * self.detection + export
        return max(self.minutes - others / 60, self.minutes / 4)
