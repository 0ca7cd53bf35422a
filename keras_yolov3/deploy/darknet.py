"""The writer of Darknet's three files."""

from pathlib import Path

from keras_yolov3.architecture.spec import FILTER_FIELDS
from keras_yolov3.darknet.exporting import DARKNET_FILES, write_darknet
from keras_yolov3.deploy.checking import ExportReport, model_heads
from keras_yolov3.deploy.job import Job
from keras_yolov3.files.output import Output
from keras_yolov3.inference.engines.graphs import keras_engine
from keras_yolov3.loading import load_model


def targets(out: Path) -> list[Path]:
    return [out / name for name in DARKNET_FILES]


def write(job: Job, output: Output, _: list[Path]) -> ExportReport:
    with output.files() as folder:
        loaded = load_model(weights := write_darknet(job.model, job.spec, folder))
        unrecorded = {name: getattr(job.spec, name) for name in FILTER_FIELDS}
        engine = keras_engine(loaded, loaded.spec.changed(**unrecorded))
        report = job.checker.measure(weights, engine, lambda x: model_heads(loaded, x))
        return report.required()
