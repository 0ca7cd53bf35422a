"""The files of a run, and the order in which they are replaced."""

import csv
import json
import logging
import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import tensorflow as tf

from keras_yolov3 import __version__
from keras_yolov3.errors import InputError
from keras_yolov3.files.output import Output
from keras_yolov3.files.text import Location, opens_with
from keras_yolov3.formats import is_export
from keras_yolov3.loading import read_keras_config
from keras_yolov3.model import YOLOv3
from keras_yolov3.training.baseline import Baseline
from keras_yolov3.training.checkpoint import Checkpoint, History, Progress, save_checkpoint
from keras_yolov3.training.recipe import Recipe

log = logging.getLogger(__name__)

_EVENTS = "*/events.out.tfevents.*"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model, self.tflite = path / "model.keras", path / "model.tflite"
        self.recipe, self.versions = path / "recipe.yaml", path / "versions.json"
        self.checkpoint, self.log = path / "checkpoint.npz", path / "log.csv"
        self.report, self.tensorboard = path / "report.html", path / "tensorboard"
        self.settings = [self.recipe, self.versions]
        self.results = [self.checkpoint, self.model, self.log, self.tflite, self.report]
        self._signatures = {
            self.recipe: rb"\Aformat_version: \d+\s+model: ",
            self.versions: rb'\A\{\s+"keras-yolov3": ',
            self.log: rb"\Aepoch,seconds,",
            self.report: rb"<title>.*: training report</title>",
        }

    def check_resumable(self) -> None:
        if not self.recipe.exists():
            raise InputError(
                f"There is no run to resume in {self.path}. Start one without --resume."
            )
        if not self.checkpoint.exists() and any(path.exists() for path in self.results):
            raise InputError(
                f"{self.checkpoint} is missing. "
                f"To train on, use --model {self.model} and another --out."
            )

    def taken(self) -> InputError:
        return InputError(
            f"{self.path} already holds a run. "
            "Pass --resume to continue it, or --overwrite to replace it."
        )

    def unlisted_files(self, output: Output) -> list[Path]:
        """The files of a run that has no ledger: one of version 1, or a copy without it."""
        if output.ledger.lists(self.versions) or output.ledger.lists(self.checkpoint):
            return []
        signed = [
            p for p, start in self._signatures.items() if p.is_file() and opens_with(p, start)
        ]
        with suppress(InputError, OSError):
            config = Checkpoint.read(self.checkpoint).model_config
            signed.append(self.checkpoint)
            if _outline(read_keras_config(self.model)) == _outline(config):
                signed.append(self.model)
        return signed if {self.versions, self.checkpoint} & {*signed} else []


def check_resume_or_overwrite(resume: bool, overwrite: bool) -> None:
    if resume and overwrite:
        raise InputError("A run is either resumed or overwritten, but both were asked for.")


def _outline(config: dict) -> list:
    """What tells one model from another, in every format version."""
    return [
        config["plan"]["layers"],
        *(config["spec"][k] for k in ("class_names", "size", "anchors")),
    ]


class RunWriter:
    """Writes a run so that, wherever it is killed, the folder holds a whole model if it ever did.

    An earlier run stays as it is until the first epoch has a model to put in its place.
    """

    def __init__(self, run: RunFolder, output: Output) -> None:
        self.run, self.output = run, output
        self.is_resumable = False
        """Whether the folder's checkpoint is this run's."""
        self.start_ap = 0.0
        self._unwritten: Recipe | None = None
        self._unsaved_start: YOLOv3 | None = None
        self._plain: YOLOv3 | None = None
        self._old_events = set(run.tensorboard.glob(_EVENTS))

    def beat(self, baseline: Baseline) -> None:
        """Keep that model unless an epoch is as good."""
        self._unsaved_start, self.start_ap = baseline.model, baseline.metrics.ap

    def start(self, recipe: Recipe) -> None:
        if any(path.exists() for path in self.run.results):
            self._unwritten = recipe
        else:
            with self.output.files() as stage:
                self._draft_settings(recipe, stage)

    def resume(self, model: YOLOv3, progress: Progress) -> None:
        """The checkpoint is replaced before the model, so the model may be an epoch behind."""
        self.start_ap = progress.start_ap
        if progress.last_is_best:
            with self.output.file(self.run.model) as draft:
                self._draft_model(model, draft)
        elif not self.run.model.exists():
            raise InputError(f"{self.run.model}, the best model so far, is missing. Put it back.")
        self.is_resumable = True

    def save_epoch(self, model: YOLOv3, progress: Progress) -> None:
        run, start = self.run, None if progress.best else self._unsaved_start
        # A checkpoint can remake its own epoch's model, but not the start, so that goes before it.
        with self.output.files([*run.settings, *[run.model] * bool(start), *run.results]) as stage:
            save_checkpoint(stage / run.checkpoint.name, model, progress)
            if progress.last_is_best:
                self._draft_model(model, stage / run.model.name)
            elif start:
                start.save(stage / run.model.name)
            if self._unwritten:
                self._draft_settings(self._unwritten, stage)
                self.output.remove([*self._old_events, *(p for p in run.results if p != run.model)])
        self._unwritten, self._unsaved_start, self.is_resumable = None, None, True
        self.save_log(progress.history)

    def save_log(self, history: History) -> None:
        try:
            with self.output.file(self.run.log) as draft, draft.open("w", newline="") as file:
                writer = csv.DictWriter(file, {key: None for row in history for key in row})
                writer.writeheader()
                writer.writerows({k: f"{value:.6g}" for k, value in row.items()} for row in history)
        except (InputError, PermissionError) as error:  # a spreadsheet has saved it, or holds it
            log.warning("The log is not updated. %s", error)

    def adopt_events(self) -> None:
        """TensorBoard follows a file as it grows, so Keras writes those in place."""
        events = set(self.run.tensorboard.glob(f"{_EVENTS}.{os.getpid()}.*")) - self._old_events
        if events:
            with suppress(OSError):
                self.output.adopt(events)
                self.output.ledger.save()

    def _draft_settings(self, recipe: Recipe, stage: Path) -> None:
        versions = {"keras-yolov3": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in ("keras", "numpy", "ai-edge-litert")}
        versions |= {"tensorflow": tf.__version__}
        (stage / self.run.recipe.name).write_text(recipe.to_yaml(), "utf-8")
        (stage / self.run.versions.name).write_text(json.dumps(versions, indent=2))

    def _draft_model(self, model: YOLOv3, draft: Path) -> None:
        """In float32, unfrozen, and without the optimiser, whose state would triple the file."""
        if self._plain is None:
            self._plain = YOLOv3.from_config(
                model.get_config() | {"dtype": "float32", "frozen": []}
            )
        self._plain.copy_weights(model)
        self._plain.save(draft)


@contextmanager
def writing_run(
    run: RunFolder, inputs: Iterable[Location | None], resume: bool, overwrite: bool
) -> Iterator[RunWriter]:
    """Lock the folder, and refuse now whatever would be in the run's way later."""
    with Output(run.path, resume or overwrite, inputs, is_export) as output:
        output.adopt(run.unlisted_files(output))
        files = [run.checkpoint, run.model, run.tflite, run.report]
        files += [] if resume else [*run.settings, run.log]
        if not output.overwrite and any(map(output.is_ours, files)):
            raise run.taken()
        output.check(files)
        writer = RunWriter(run, output)
        try:
            yield writer
        except (KeyboardInterrupt, OSError):
            if writer.is_resumable:
                log.warning("To carry on from the last finished epoch, run again with --resume.")
            raise
        finally:
            writer.adopt_events()
