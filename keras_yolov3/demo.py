"""The whole job, on pictures that it draws itself."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keras_yolov3.data.loading import load_dataset
from keras_yolov3.data.shapes import write_shapes
from keras_yolov3.deploy.export import export
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.images import encode_photo
from keras_yolov3.inference.detector import Detector
from keras_yolov3.output import check_vacant, staged
from keras_yolov3.training.train import train

log = logging.getLogger(__name__)

EPOCHS = 8
_COUNTS = {"train": 320, "val": 32, "test": 48}
_PHOTO_SIZE = 240, 320


def demo(out: Path, overwrite: bool = False, epochs: int = EPOCHS) -> Iterator[str]:
    """Draw, train, evaluate, export and detect, and yield each result as it comes."""
    check_vacant(out, overwrite)
    shapes = out / "shapes"
    if shapes.exists() and not (shapes / "train" / "images" / "train_000.jpg").exists():
        raise InputError(f"{shapes} is not the demo's own, so it will not be replaced.")
    log.info("Drawing %d pictures of shapes in %s.", sum(_COUNTS.values()), shapes)
    shutil.rmtree(shapes, ignore_errors=True)
    with staged(shapes) as draft:
        write_shapes(draft, _COUNTS, _PHOTO_SIZE)
    data = load_dataset(shapes)

    model = train(data, out, model="yolov3", width=0.25, size=160, epochs=epochs, overwrite=True)
    yield f"On the test pictures:\n{evaluate(out / 'model.tflite', data, 'test')}\n"
    log.info("Exporting a SavedModel.")
    export(model, out / "savedmodel", "savedmodel", probes=data["val"])

    photos = [sample.photo for sample in data["test"].samples[:6]]
    for name in "model.tflite", "savedmodel":
        found = Detector(out / name)(photos)
        drawn = [detections.draw(photo) for detections, photo in zip(found, photos, strict=True)]
        picture = out / f"detections-{name.removeprefix('model.')}.jpg"
        with staged(picture) as draft:
            sheet = np.vstack([np.hstack(drawn[:3]), np.hstack(drawn[3:])])
            draft.write_bytes(encode_photo(sheet))
        yield f"{out / name} drew {picture}"
    yield f"{out / 'model.keras'} is described in {out / 'report.html'}"
