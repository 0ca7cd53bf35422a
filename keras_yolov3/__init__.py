"""YOLOv3 for Keras 3. Names load on first use, so importing this does not load TensorFlow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_yolov3.errors import missing_package

__version__ = "0.2.0"

_HOMES = {
    "Assignment": "pipeline.targets",
    "Augmentation": "pipeline.augmentation",
    "Dataset": "datasets.dataset",
    "Detections": "inference.detections",
    "Detector": "inference.detector",
    "InputError": "errors",
    "MeanAveragePrecision": "training.validation",
    "Recipe": "training.recipe",
    "Schedule": "training.schedule",
    "YOLOLoss": "model.loss",
    "YOLOv3": "model.yolov3",
    "compress": "compression.compress",
    "evaluate": "evaluation.evaluate",
    "export": "deploy.export",
    "find_suspects": "inspection.suspects",
    "fit_anchors": "datasets.anchors",
    "load_dataset": "datasets.load",
    "load_model": "loading",
    "make_pipeline": "pipeline.tf_data",
    "train": "training.train",
}

if TYPE_CHECKING:  # the same names, for editors and type checkers
    from keras_yolov3.compression.compress import compress as compress
    from keras_yolov3.datasets.anchors import fit_anchors as fit_anchors
    from keras_yolov3.datasets.dataset import Dataset as Dataset
    from keras_yolov3.datasets.load import load_dataset as load_dataset
    from keras_yolov3.deploy.export import export as export
    from keras_yolov3.errors import InputError as InputError
    from keras_yolov3.evaluation.evaluate import evaluate as evaluate
    from keras_yolov3.inference.detections import Detections as Detections
    from keras_yolov3.inference.detector import Detector as Detector
    from keras_yolov3.inspection.suspects import find_suspects as find_suspects
    from keras_yolov3.loading import load_model as load_model
    from keras_yolov3.model.loss import YOLOLoss as YOLOLoss
    from keras_yolov3.model.yolov3 import YOLOv3 as YOLOv3
    from keras_yolov3.pipeline.augmentation import Augmentation as Augmentation
    from keras_yolov3.pipeline.targets import Assignment as Assignment
    from keras_yolov3.pipeline.tf_data import make_pipeline as make_pipeline
    from keras_yolov3.training.recipe import Recipe as Recipe
    from keras_yolov3.training.schedule import Schedule as Schedule
    from keras_yolov3.training.train import train as train
    from keras_yolov3.training.validation import MeanAveragePrecision as MeanAveragePrecision
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        except ModuleNotFoundError as error:
            error.add_note(missing_package(error))
            raise

    def __dir__() -> list[str]:
        return __all__
