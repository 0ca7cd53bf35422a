"""Decoding every image once, so that a corrupt one shows in seconds and not in epoch 9."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from keras_yolov3.acceleration.hardware import cores
from keras_yolov3.datasets.annotations import Annotations
from keras_yolov3.datasets.dataset import NO_IMAGES, Dataset, Problem, Sample, Split, Tally
from keras_yolov3.datasets.load import log_problems
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import check_photo
from keras_yolov3.progress import progress


def check_images(dataset: Dataset) -> Dataset:
    """The dataset without the images that do not decode, and with a problem for each of them."""
    notes, splits = Annotations(), {}
    for name, split in with_images(dataset).splits.items():
        with ThreadPoolExecutor(cores()) as pool:
            results = list(
                progress(pool.map(_verdict, split), f"Checking {name}", total=len(split))
            )
        errors = [result if isinstance(result, InputError) else None for result in results]
        for sample, result in zip(split, results, strict=True):
            if isinstance(result, InputError):
                notes.bad_file(sample.image, result)
            elif result:
                notes.report(
                    "doubtful image", sample.image, None, f"it may be damaged ({result})", "kept"
                )
        if errors and all(errors):
            raise InputError(
                f"None of the {len(split)} {name} images can be decoded. "
                f"The first problem is {notes.problems[-len(split)]}."
            )
        sound = [sample for sample, error in zip(split, errors, strict=True) if not error]
        bad = (str(sample.image) for sample, error in zip(split, errors, strict=True) if error)
        splits[name] = replace(split, samples=sound, left_out=(*split.left_out, *bad))
    log_problems(notes.problems)
    files = dict(dataset.files)
    if "images" in files:
        lost = sum(len(dataset[name]) - len(split) for name, split in splits.items())
        used, left_out, unmatched = files["images"]
        files["images"] = Tally(max(used - lost, 0), left_out + min(lost, used), unmatched)
    problems = *dataset.problems, *notes.problems
    return replace(dataset, splits=splits, problems=problems, files=files)


def sample_evenly(split: Split, count: int) -> list[Sample]:
    """Up to `count` sound samples from all through a split, which may be sorted by scene."""
    chosen = [split[i] for i in np.unique(np.linspace(0, len(split) - 1, count).astype(int))]
    if not (sound := [s for s in chosen if not isinstance(_verdict(s), InputError)]):
        raise InputError(f"The {split.name} images cannot be decoded. {_verdict(chosen[0])}")
    return sound


def rare_classes(dataset: Dataset) -> list[Problem]:
    """The classes that have boxes in only one of `train` and `val`."""
    if "train" not in dataset or "val" not in dataset:
        return []
    problems, where = [], dataset.folders[0] if dataset.folders else ""
    counts = dataset["train"].class_counts, dataset["val"].class_counts
    for name, train, val in zip(dataset.class_names, *counts, strict=True):
        if bool(train) != bool(val):
            message = f"{name!r} has {train} of its boxes in train and {val} in val"
            action = "its accuracy cannot be measured" if train else "it cannot be learnt"
            problems.append(Problem("rare class", where, None, message, action))
    return problems


def with_images(dataset: Dataset) -> Dataset:
    """The dataset, unless it is labels alone."""
    if absent := missing_images(dataset):
        raise InputError(f"{absent.file}: {absent.message}. Pass --images with their folder.")
    return dataset


def missing_images(dataset: Dataset) -> Problem | None:
    """The problem that says so, if the dataset is labels alone."""
    return next((problem for problem in dataset.problems if problem.kind == NO_IMAGES), None)


def _verdict(sample: Sample) -> InputError | str | None:
    try:
        return check_photo(sample.photo)
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds on to the pixels.
