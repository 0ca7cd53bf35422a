"""What every format's writer is given."""

from dataclasses import dataclass
from typing import Literal

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.deploy.checking import Checker
from keras_yolov3.model import YOLOv3

Quantization = Literal["float16", "dynamic", "int8"]


@dataclass(frozen=True)
class Job:
    model: YOLOv3
    spec: Spec
    """The model's own, with the export's overrides."""
    checker: Checker
    quantize: Quantization | None
    raw: bool
    calibration: Split | None
