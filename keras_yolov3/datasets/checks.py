"""Decoding every image once, so that a corrupt one shows in seconds and not in epoch 9."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from keras_yolov3.acceleration.hardware import cores
from keras_yolov3.datasets.dataset import Dataset, Problem, Sample, Split
from keras_yolov3.datasets.load import NO_IMAGES, log_problems
from keras_yolov3.datasets.readers.annotations import Annotations
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import check_photo
from keras_yolov3.progress import progress


def check_images(dataset: Dataset) -> Dataset:
    """The dataset without the images that do not decode, and with a problem for each of them."""
    notes, splits = Annotations(), {}
    for name, split in with_images(dataset).splits.items():
        with ThreadPoolExecutor(cores()) as pool:
            results = pool.map(_failure, split)
            errors = list(progress(results, f"Checking {name}", total=len(split)))
        for sample, error in zip(split, errors, strict=True):
            if error:
                notes.bad_file(sample.image, error)
        if errors and all(errors):
            raise InputError(
                f"None of the {len(split)} {name} images can be decoded. "
                f"The first problem is {notes.problems[-len(split)]}."
            )
        sound = [sample for sample, error in zip(split, errors, strict=True) if not error]
        bad = (str(sample.image) for sample, error in zip(split, errors, strict=True) if error)
        splits[name] = replace(split, samples=sound, left_out=(*split.left_out, *bad))
    log_problems(notes.problems)
    return replace(dataset, splits=splits, problems=(*dataset.problems, *notes.problems))


def sample_evenly(split: Split, count: int) -> list[Sample]:
    """Up to `count` sound samples from all through a split, which may be sorted by scene."""
    chosen = [split[i] for i in np.unique(np.linspace(0, len(split) - 1, count).astype(int))]
    if not (sound := [sample for sample in chosen if not _failure(sample)]):
        raise InputError(f"The {split.name} images cannot be decoded. {_failure(chosen[0])}")
    return sound


def with_images(dataset: Dataset) -> Dataset:
    """The dataset, unless it is labels alone."""
    if absent := missing_images(dataset):
        raise InputError(f"{absent.file}: {absent.message}. Pass --images with their folder.")
    return dataset


def missing_images(dataset: Dataset) -> Problem | None:
    """The problem that says so, if the dataset is labels alone."""
    return next((problem for problem in dataset.problems if problem.kind == NO_IMAGES), None)


def _failure(sample: Sample) -> InputError | None:
    try:
        check_photo(sample.photo)
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds on to the pixels.
    return None
