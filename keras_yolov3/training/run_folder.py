"""The files of a run."""

import csv
import json
import platform
import shutil
from importlib.metadata import version
from pathlib import Path

import tensorflow as tf

from keras_yolov3 import __version__
from keras_yolov3.errors import InputError
from keras_yolov3.model import YOLOv3
from keras_yolov3.output import STAGING_PREFIX, staged, staged_files
from keras_yolov3.training.checkpoint import History
from keras_yolov3.training.recipe import Recipe


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model, self.tflite = path / "model.keras", path / "model.tflite"
        self.recipe, self.versions = path / "recipe.yaml", path / "versions.json"
        self.checkpoint, self.log = path / "checkpoint.npz", path / "log.csv"
        self.report, self.tensorboard = path / "report.html", path / "tensorboard"

    def check_vacant(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Expected a folder for the run.")
        if any(path.exists() for path in (self.recipe, self.versions, *self._results())):
            raise InputError(
                f"{self.path} already holds a run. "
                "Pass --resume to continue it, or --overwrite to replace it."
            )

    def check_resumable(self) -> None:
        if not self.recipe.exists():
            raise InputError(
                f"There is no run to resume in {self.path}. Start one without --resume."
            )
        if not self.checkpoint.exists() and (self.log.exists() or self.tflite.exists()):
            raise InputError(
                f"{self.checkpoint} is missing. "
                f"To train on, use --model {self.model} and another --out."
            )

    def start(self, recipe: Recipe) -> None:
        """Record the settings, and clear what an earlier run left. Other files are left alone."""
        for path in self._results():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        versions = {"keras-yolov3": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in ("keras", "numpy", "ai-edge-litert")}
        versions |= {"tensorflow": tf.__version__}
        with staged_files(self.path, overwrite=True) as stage:
            (stage / self.recipe.name).write_text(recipe.to_yaml(), "utf-8")
            (stage / self.versions.name).write_text(json.dumps(versions, indent=2))

    def sweep(self) -> None:
        """Remove the drafts of a run that was killed while it wrote."""
        for draft in self.path.glob(f"{STAGING_PREFIX}*"):
            shutil.rmtree(draft)

    def save_model(self, model: YOLOv3) -> None:
        with staged(self.model) as draft:
            save_without_optimizer(model, draft)

    def save_log(self, history: History) -> None:
        with staged(self.log) as draft, draft.open("w", newline="") as file:
            writer = csv.DictWriter(file, history[0])
            writer.writeheader()
            writer.writerows({key: f"{value:.6g}" for key, value in row.items()} for row in history)

    def _results(self) -> list[Path]:
        return [self.checkpoint, self.model, self.tflite, self.log, self.report, self.tensorboard]


def save_without_optimizer(model: YOLOv3, path: Path) -> None:
    """Keras has no switch for this, and Adam's state would triple the file."""
    optimizer, model.optimizer, model.compiled = model.optimizer, None, False
    try:
        model.save(path)
    finally:
        model.optimizer, model.compiled = optimizer, True
