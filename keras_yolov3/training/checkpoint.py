"""All that a run needs to carry on, in one file that is replaced whole.

Arrays are stored by name, so a run may resume in another precision or on other devices.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from keras_yolov3.errors import InputError, check_format_version
from keras_yolov3.model import YOLOv3
from keras_yolov3.training.fingerprint import Fingerprint

FORMAT_VERSION = 2
"""Version 1 has no fingerprint, and numbers its arrays."""

History = list[dict[str, float]]
"""The logs of each finished epoch."""

Variables = Mapping[str, keras.Variable]


@dataclass(frozen=True)
class Progress:
    """How far a run has come, and on what data."""

    history: History
    finished: bool
    data: Fingerprint | None
    start_ap: float
    """On `val`, of the trained model that the run began with. An epoch must reach it to be kept."""

    @property
    def best(self) -> dict[str, float] | None:
        """The last of the best epochs, unless all are worse than the start."""
        row = max(reversed(self.history), key=lambda row: row["val_ap"])
        return row if row["val_ap"] >= self.start_ap else None

    @property
    def last_is_best(self) -> bool:
        return self.best is self.history[-1]


@dataclass(frozen=True)
class Checkpoint(Progress):
    path: Path
    model_config: dict
    format_version: int

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        try:
            with np.load(path) as stored:
                state = json.loads(stored["state"].item())
            check_format_version(path, version := state.get("format_version"), FORMAT_VERSION)
            progress = state["history"], state["finished"], state.get("data")
            return cls(*progress, state.get("start_ap", 0.0), path, state["model"], version)
        except InputError:
            raise
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is cut off, or is not a checkpoint.") from None

    def model(self, dtype: str = "float32") -> YOLOv3:
        model = YOLOv3.from_config(self.model_config | {"dtype": dtype})
        self._fill("model", model.named_weights())
        return model

    def restore_optimizer(self, model: YOLOv3) -> None:
        model.optimizer.build(model.trainable_variables)
        self._fill("optimizer", _optimizer_state(model))

    def _fill(self, group: str, variables: Variables) -> None:
        with np.load(self.path) as stored:
            keys = [f"{group}/{name}" for name in variables]
            if self.format_version == 1:  # the same order, after any variables of loss scaling
                keys = [key for key in stored if key.startswith(f"{group}_")][-len(keys) :]
            try:
                for key, variable in zip(keys, variables.values(), strict=True):
                    variable.assign(stored[key])
            except (zipfile.BadZipFile, KeyError, ValueError) as error:
                raise InputError(
                    f"{self.path} is damaged, or does not fit its run's recipe: {error}"
                ) from None


def save_checkpoint(path: Path, model: YOLOv3, progress: Progress) -> None:
    state = {"format_version": FORMAT_VERSION, "model": model.get_config(), **vars(progress)}
    groups = {"model": model.named_weights(), "optimizer": _optimizer_state(model)}
    arrays = {
        f"{group}/{name}": variable.numpy()
        for group, variables in groups.items()
        for name, variable in variables.items()
    }
    np.savez(path, state=json.dumps(state), **arrays)


def _optimizer_state(model: YOLOv3) -> Variables:
    """Without float16's loss scale, which finds its level again in a few steps."""
    optimizer: keras.Optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
    return {variable.name: variable for variable in optimizer.variables}
