"""Average precision as a Keras callback."""

from typing import Any

import keras
import tensorflow as tf

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.evaluation.evaluate import as_split, evaluate
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.engines.graphs import live_engines
from keras_yolov3.pipeline.elements import BoxFormat


class MeanAveragePrecision(keras.callbacks.Callback):
    """Adds `val_ap` and `val_ap50` to each epoch's logs, by the same code that exports run.

    List it before the callbacks that read them, and give those `mode="max"`.

    Args:
        split: A dataset's split, or your own elements as `make_pipeline` takes them.
        bounding_box_format: That of your own boxes.

    Raises:
        InputError: From `fit`, if the data has a class that the model lacks.

    Example:
        >>> data = yolo.load_dataset("photos")
        >>> keep = keras.callbacks.ModelCheckpoint("best.keras", "val_ap", mode="max")
        >>> callbacks = [yolo.MeanAveragePrecision(data["val"]), keep]
    """

    def __init__(
        self, split: Split | tf.data.Dataset, bounding_box_format: BoxFormat | None = None
    ) -> None:
        super().__init__()
        self.split, self.bounding_box_format = split, bounding_box_format

    def on_train_begin(self, logs: Any = None) -> None:
        names = self.model.class_names
        self._scored = as_split(self.split, names, self.bounding_box_format).relabelled(names)
        self._engine = live_engines(self.model)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        metrics = evaluate(Detector(self._engine()), self._scored)
        logs.update(val_ap=metrics.ap, val_ap50=metrics.ap50)
