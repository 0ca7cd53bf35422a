"""YOLOv3 for Keras 3. Names load on first use, so importing this does not load TensorFlow."""

from importlib import import_module
from typing import Any

from keras_yolov3.errors import missing_package

__version__ = "0.1.0"

_HOMES = {
    "Augmentation": "data.augmentation",
    "Assignment": "data.targets",
    "Dataset": "data.dataset",
    "Detections": "inference.detections",
    "Detector": "inference.detector",
    "InputError": "errors",
    "MeanAveragePrecision": "training.validation",
    "Recipe": "training.recipe",
    "Schedule": "training.schedule",
    "YOLOLoss": "model.loss",
    "YOLOv3": "model.yolov3",
    "evaluate": "evaluation.evaluate",
    "export": "deploy.export",
    "load_dataset": "data.loading",
    "load_model": "loading",
    "make_pipeline": "data.pipeline",
    "train": "training.train",
}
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
