"""The learning rate over a run that is measured in steps, in minutes, or in both."""

import math
import time
from typing import Any, Literal, get_args

import keras

from keras_yolov3.errors import InputError, check_choice
from keras_yolov3.model.rates import Rates

Decay = Literal["linear", "cosine", "steps"]

_PEAK = 2e-3
_FINAL_RATE = 0.02


class Schedule(keras.callbacks.Callback):
    """Warms the learning rate up to `peak` and decays it, over however long the `fit` is.

    Args:
        peak: The highest learning rate. The default is the optimiser's own, which it has again
            after the `fit`, or 0.002 for an optimiser that `compile` was given only by name.
        warmup: The share of the run that it takes to get there.
        decay: `linear` or `cosine`, to a fiftieth. Or Darknet's `steps`: a quartic warm-up, then a
            tenth at 80% and at 90%.
        minutes: Fit the whole schedule into this time, and then stop, if the epochs take longer.
        epochs: The length of the run, if it is made of several calls to `fit`.

    Raises:
        InputError: From `fit`, if neither the dataset's length nor `minutes` is known.

    Example:
        >>> callbacks = [yolo.Schedule(peak=1e-3, minutes=30)]
    """

    def __init__(
        self,
        peak: float | None = None,
        warmup: float = 0.1,
        decay: Decay = "linear",
        minutes: float | None = None,
        epochs: int | None = None,
    ) -> None:
        super().__init__()
        check_choice("decay", decay, get_args(Decay))
        if not 0 <= warmup <= 1 or any(
            x is not None and not x > 0 for x in (peak, minutes, epochs)
        ):
            raise InputError(
                "Expected a warmup from 0 to 1, and positive peak, minutes and epochs."
            )
        self._given_peak, self.peak = peak, peak or _PEAK
        self.warmup, self.decay = warmup, decay
        self.minutes, self.epochs = minutes, epochs
        self.progress = 0.0
        """From 0 to 1."""
        self.seconds = 0.0
        """Spent so far. Set it to carry on from an earlier run."""
        self._building = 0.0
        """The seconds of them that went into building graphs, which must not use up the warm-up."""

    def rate(self, progress: float) -> float:
        warm = min(1.0, progress / self.warmup) if self.warmup else 1.0
        if self.decay == "steps":
            return self.peak * warm**4 * 0.1 ** ((progress > 0.8) + (progress > 0.9))
        left = 1 - progress if self.decay == "linear" else (1 + math.cos(math.pi * progress)) / 2
        return self.peak * warm * (_FINAL_RATE + (1 - _FINAL_RATE) * left)

    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def on_train_begin(self, logs: Any = None) -> None:
        self._started, self._steps = time.monotonic() - self.seconds, self.params["steps"]
        self._is_built = False
        if not self._steps and not self.minutes:
            raise InputError("The dataset's length is unknown: give `fit` its steps_per_epoch.")
        optimizer = self.model.optimizer
        if not isinstance(optimizer.learning_rate, keras.Variable):
            raise InputError("The optimiser has a learning-rate schedule already. Use only one.")
        self._rates = getattr(self.model, "rates", None) or Rates()
        self._own = own = self._rates.own(float(optimizer.learning_rate.numpy()))
        self.peak = self._given_peak or (_PEAK if own == self._rates.stock else own)

    def on_train_end(self, logs: Any = None) -> None:
        self.model.optimizer.learning_rate = self._own
        self._rates.scheduled = self._rates.replaced = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch
        self._advance(0)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._advance(batch + 1)
        self.model.optimizer.learning_rate = rate = self.rate(self.progress)
        self._rates.scheduled, self._rates.replaced = rate, self._own

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not self._is_built:
            self._building, self._is_built = self._building + self.elapsed() - self.seconds, True
        if self.minutes and self.seconds >= 60 * self.minutes:
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["learning_rate"] = self.rate(self.progress)

    def _advance(self, steps: int) -> None:
        self.seconds = self.elapsed()
        epochs = self._epoch + (steps / self._steps if self._steps else 0)
        whole = 60 * (self.minutes or math.inf) - self._building
        by_time = (self.seconds - self._building) / whole if whole > 0 else 1
        self.progress = min(1.0, max(epochs / (self.epochs or self.params["epochs"]), by_time))
