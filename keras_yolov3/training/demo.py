"""The whole job, on pictures that it draws itself."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.datasets.shapes import write_shapes
from keras_yolov3.deploy.export import export
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.files.images import encode_photo
from keras_yolov3.files.output import Output
from keras_yolov3.inference.detector import Detector
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.run_folder import RunFolder, writing_run
from keras_yolov3.training.train import train

log = logging.getLogger(__name__)

EPOCHS = 8
_COUNTS = {"train": 320, "val": 32, "test": 48}
_PHOTO_SIZE = 240, 320
_RECIPE = Recipe(model="yolov3", width=0.25, size=160, optimizer="adamw")
"""On pictures this small, Muon would double the time of a step."""


def demo(out: Path, overwrite: bool = False, epochs: int = EPOCHS) -> Iterator[str]:
    """Draw, train, evaluate, export and detect, and yield each result as it comes."""
    shapes, run = out / "shapes", RunFolder(out)
    pictures = [out / f"detections-{name}.jpg" for name in ("tflite", "savedmodel")]
    with Output(out, overwrite) as output:
        output.check(pictures)
        if not shapes.exists() and any(path.exists() for path in run.results):
            raise InputError(f"{out} holds a run that is no demo, which --overwrite leaves alone.")
    with writing_run(run, [], resume=False, overwrite=overwrite):
        log.info("Drawing %d pictures of shapes in %s.", sum(_COUNTS.values()), shapes)
        with Output(shapes, overwrite) as output, output.files() as stage:
            output.check(path for path in shapes.rglob("[!.]*") if path.is_file())
            write_shapes(stage, _COUNTS, _PHOTO_SIZE)
    data = load_dataset(shapes)

    model = train(data, out, config=_RECIPE, epochs=epochs, overwrite=overwrite)
    yield f"On the test pictures:\n{evaluate(run.tflite, data, 'test')}\n"
    log.info("Exporting a SavedModel.")
    export(model, out / "savedmodel", "savedmodel", probes=data["val"])

    photos = [sample.photo for sample in data["test"].samples[:6]]
    for exported, picture in zip((run.tflite, out / "savedmodel"), pictures, strict=True):
        found = Detector(exported)(photos)
        drawn = [detections.draw(photo) for detections, photo in zip(found, photos, strict=True)]
        with Output(out, overwrite) as output, output.file(picture) as draft:
            sheet = np.vstack([np.hstack(drawn[:3]), np.hstack(drawn[3:])])
            draft.write_bytes(encode_photo(sheet))
        yield f"{exported} drew {picture}"
    yield f"{run.model} is described in {run.report}"
