"""All that a run needs to carry on, in one file that is replaced whole."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from keras_yolov3.errors import InputError, check_format_version
from keras_yolov3.model import YOLOv3
from keras_yolov3.output import staged

FORMAT_VERSION = 1

History = list[dict[str, float]]
"""The logs of each finished epoch."""


def save_checkpoint(path: Path, model: YOLOv3, history: History, finished: bool) -> None:
    state = {"format_version": FORMAT_VERSION, "model": model.get_config()}
    state |= {"history": history, "finished": finished}
    groups = {"model": _weights(model), "optimizer": model.optimizer.variables}
    arrays = {
        f"{name}_{i}": v.numpy() for name, group in groups.items() for i, v in enumerate(group)
    }
    with staged(path) as draft:
        np.savez(draft, state=json.dumps(state), **arrays)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    model_config: dict
    history: History
    finished: bool

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        try:
            with np.load(path) as stored:
                state = json.loads(stored["state"].item())
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
            raise InputError(f"{path} is cut off, or is not a checkpoint.") from None
        check_format_version(path, state.get("format_version"), FORMAT_VERSION)
        return cls(path, state["model"], state["history"], state["finished"])

    def model(self, dtype: str | None = None) -> YOLOv3:
        model = YOLOv3.from_config(self.model_config | {"dtype": dtype})
        self._fill("model", _weights(model))
        return model

    def restore_optimizer(self, model: YOLOv3) -> None:
        model.optimizer.build(model.trainable_variables)
        self._fill("optimizer", model.optimizer.variables)

    def _fill(self, name: str, variables: list[keras.Variable]) -> None:
        with np.load(self.path) as stored:
            for i, variable in enumerate(variables):
                variable.assign(stored[f"{name}_{i}"])


def _weights(model: YOLOv3) -> list[keras.Variable]:
    """In an order that neither freezing nor Keras's own layer order can change."""
    return [
        v for block in model.blocks().values() for v in (block.kernel, *block.channel_weights())
    ]
