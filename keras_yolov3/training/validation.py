"""Average precision as a Keras callback."""

from typing import Any

import keras

from keras_yolov3.data.dataset import Split
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.graphs import keras_engine


class MeanAveragePrecision(keras.callbacks.Callback):
    """Adds `val_ap` and `val_ap50` to each epoch's logs, by the same code that exports run.

    List it before the callbacks that read them, and give those `mode="max"`.
    """

    def __init__(self, split: Split) -> None:
        super().__init__()
        self.split = split

    def on_train_begin(self, logs: Any = None) -> None:
        self.split = self.split.relabelled(self.model.class_names)
        spec = self.model.spec
        self._detector = Detector(keras_engine(self.model, spec, live=True), spec.score)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        metrics = evaluate(self._detector, self.split)
        logs.update(val_ap=metrics.ap, val_ap50=metrics.ap50)
