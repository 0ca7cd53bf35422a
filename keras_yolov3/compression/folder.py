"""A compressed run's folder: the chosen model as an ordinary run, and a run for each step."""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from keras_yolov3.architecture.spec import KEEP_SCORE
from keras_yolov3.compression.report import write_search_report
from keras_yolov3.compression.search import Search
from keras_yolov3.datasets.dataset import Split
from keras_yolov3.deploy.export import export
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.metrics import Metrics
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.files.output import Output
from keras_yolov3.formats import is_export
from keras_yolov3.inference.detector import Detector
from keras_yolov3.model import YOLOv3
from keras_yolov3.training.run_folder import RunFolder


class CompressedRun:
    def __init__(self, output: Output) -> None:
        self.output, self.run = output, RunFolder(output.folder)
        self.state, self.steps = output.folder / "compression.json", output.folder / "steps"
        self.files = [*self.run.settings, *self.run.results]

    def step(self, number: int) -> RunFolder:
        return RunFolder(self.steps / str(number))

    def check(self, source: Path | None) -> None:
        """Refuse now whatever would be in the way later."""
        if source and source.resolve().is_relative_to(self.steps.resolve()):
            raise InputError(f"{source} is one of the inputs. Write elsewhere.")
        if not self.output.overwrite and (self.state.exists() or self.steps.exists()):
            raise self.run.taken()
        self.output.check([self.state, *self.files])

    def save(self, search: Search) -> None:
        with self.output.file(self.state) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(search)))

    def publish(self, search: Search, model: YOLOv3, val: Split) -> Metrics:
        """Make the chosen step, whose model this is, the folder's own run."""
        step = self.step(search.chosen).path
        with self.output.files(self.files) as stage:
            draft = RunFolder(stage)
            if search.chosen:
                for path in self.files:
                    shutil.copyfile(step / path.name, stage / path.name)
            else:
                model.save(draft.model)
                export(model, draft.tflite, probes=val)
            scoring = Scoring.of(Detector(model, KEEP_SCORE), val)
            write_search_report(draft, self.run.path.resolve().name, scoring, search)
            outdated = [path for path in self.files if not (stage / path.name).exists()]
        self.output.remove(outdated)
        return scoring.metrics

    def remove_steps_from(self, first: int) -> None:
        """Those of an earlier search that took more. Files that are not ours stay."""
        while (folder := self.step(first).path).is_dir():
            with Output(folder, True, is_signed=is_export) as output:
                output.remove(list(folder.rglob("*")))
            for path in [*sorted(folder.rglob("*/"), reverse=True), folder]:
                with suppress(OSError):
                    path.rmdir()
            first += 1
