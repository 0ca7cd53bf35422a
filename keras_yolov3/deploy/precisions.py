"""The network that a one-file format is made from: in float, or in int8 that keeps its AP."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from keras_yolov3.acceleration.folding import Network, folded_arrays, run_folded
from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.deploy.checking import ExportReport
from keras_yolov3.deploy.int8 import CALIBRATION_PHOTOS, Int8Network
from keras_yolov3.deploy.job import Job
from keras_yolov3.files.images import read_input

log = logging.getLogger(__name__)

Write = Callable[[Job, Network, Path], ExportReport]

_INT8_BUDGET = 0.01
"""The AP that int8 may cost before its most sensitive layers are left in float."""
_FLOAT_SHARES = (0.0, 0.1, 0.25, 0.5)


def write_in_precision(
    job: Job, path: Path, write: Write, int8: type[Int8Network] = Int8Network
) -> ExportReport:
    """Write the file that the job asks for, and refuse it if it fails its check."""
    network = partial(run_folded, job.model.plan, folded_arrays(job.model))
    if job.quantize != "int8":
        return write(job, network, path).required()
    in_float = write(replace(job, quantize=None, checker=job.checker.unscored()), network, path)
    report = _write_int8(job, path, write, int8).required()
    return replace(report, float_milliseconds=in_float.milliseconds)


def _write_int8(job: Job, path: Path, write: Write, int8: type[Int8Network]) -> ExportReport:
    assert job.calibration, "`export` has refused int8 without data"
    samples = sample_evenly(job.calibration, CALIBRATION_PHOTOS)
    inputs = [read_input(sample.photo, job.spec.size, job.spec.resize)[0] for sample in samples]
    network = int8(job.model, inputs, job.raw)
    for share in _FLOAT_SHARES[: 1 if job.raw else None]:
        if share:
            count = network.spare_most_sensitive(share)
            log.info("Trying again with the %d most sensitive convolutions in float.", count)
        report = write(job, network, path)
        if report.ap_lost <= _INT8_BUDGET:
            break
        log.info("int8 costs %.1f points of AP.", 100 * report.ap_lost)
    return report
