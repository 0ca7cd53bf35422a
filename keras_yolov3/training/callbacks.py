"""The callbacks with which `train` guards, saves and shows a run."""

import logging
import math
import time
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from keras_yolov3.errors import InputError
from keras_yolov3.progress import progress
from keras_yolov3.training.checkpoint import History, Progress
from keras_yolov3.training.fingerprint import Fingerprint
from keras_yolov3.training.run_folder import RunWriter
from keras_yolov3.training.schedule import Schedule

log = logging.getLogger(__name__)


class StopOnNonFinite(keras.callbacks.Callback):
    """Ends the run before anything that is not a number can be saved."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch + 1

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if bad := [name for name, value in logs.items() if not math.isfinite(value)]:
            self._stop(f"{', '.join(bad)} stopped being finite at step {batch + 1}")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if bad := [v.path for v in self.model.weights if not np.isfinite(v.numpy()).all()]:
            self._stop(f"{bad[0]} stopped being finite")

    def _stop(self, cause: str) -> None:
        rate = float(self.model.optimizer.learning_rate.numpy())
        kept = (
            " The best model is kept: give it as --model, with another --out."
            if self._epoch > 1
            else ""
        )
        raise InputError(
            f"Training diverged in epoch {self._epoch}: {cause}, at a learning rate of "
            f"{rate:.2g}. Try a lower --lr.{kept}"
        )


class SaveRun(keras.callbacks.Callback):
    """After each epoch, saves the checkpoint, the model if it is the best so far, and the log."""

    def __init__(
        self,
        writer: RunWriter,
        schedule: Schedule,
        history: History,
        data: Fingerprint,
        patience: int | None,
    ) -> None:
        super().__init__()
        self.writer, self.schedule, self.history, self.data = writer, schedule, history, data
        self.patience = patience

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        row = {"epoch": epoch + 1, "seconds": self.schedule.elapsed()}
        self.history.append(
            row
            | {k: float(v) for k, v in logs.items() if not isinstance(v, str) and np.ndim(v) == 0}
        )
        aps = [row["val_ap"] for row in self.history]
        if self.patience and len(aps) - 1 - np.argmax(aps) >= self.patience:
            log.info("Stopping: %d epochs have brought no better AP.", self.patience)
            self.model.stop_training = True
        finished = bool(self.schedule.progress >= 1 or self.model.stop_training)
        reached = Progress(self.history, finished, self.data, self.writer.start_ap)
        self.writer.save_epoch(self.model, reached)
        log.info(
            "Epoch %d: loss %.3f, AP %.3f, AP50 %.3f%s",
            *(
                epoch + 1,
                logs["loss"],
                logs["val_ap"],
                logs["val_ap50"],
                " (best)" * reached.last_is_best,
            ),
        )


class ProgressBar(keras.callbacks.Callback):
    """One bar for the whole run, and an early word on how long that will be."""

    _TIMED_STEPS = 5

    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self.schedule = schedule
        self._marks: list[tuple[float, float]] = []
        self._bar: tqdm | None = None

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        done = self.schedule.progress
        if self._bar is None:  # timing starts after the first step, which also builds the graph
            layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
            self._bar = progress(
                None, "Training", total=1, initial=done, bar_format=layout, smoothing=0, miniters=0
            )

        self._bar.set_postfix_str(f"loss {logs['loss']:.3f}", refresh=False)
        self._bar.update(max(0, done - self._bar.n - 1e-9))
        if len(self._marks) > self._TIMED_STEPS:
            return
        self._marks.append((time.monotonic(), done))
        if len(self._marks) > self._TIMED_STEPS and done < 1:
            # The median, because a batch of a new shape builds the graph once more.
            seconds, shares = np.diff(self._marks, axis=0).T
            left = float(np.median(seconds / shares)) * (1 - done)
            log.info("Training will take about %s, and validation a little more.", _spoken(left))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _spoken(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
