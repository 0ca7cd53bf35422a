"""`load_dataset`: from the folders that labelling tools wrote to a `Dataset`."""

import gc
import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, get_args

from keras_yolov3.datasets.dataset import NO_IMAGES, Dataset, Problem
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.frames import WrongSize
from keras_yolov3.datasets.joining import joined
from keras_yolov3.datasets.reading import Reading
from keras_yolov3.datasets.recognition import READERS
from keras_yolov3.datasets.records.storage import is_url
from keras_yolov3.datasets.splits import without_leaks
from keras_yolov3.errors import InputError, check_choice, refuse
from keras_yolov3.files.text import Location

log = logging.getLogger(__name__)

Data: TypeAlias = Dataset | Location | Sequence[Dataset | Location]
"""A dataset, its path, or several to join."""
READING_OPTIONS = "images", "data_format", "class_list", "wrong_size", "rename", "classes"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python would spend a fifth of the time searching a million new rows for cycles, in vain."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def load_dataset(
    path: Data,
    *,
    images: Location | None = None,
    data_format: str | None = None,
    class_list: Location | None = None,
    wrong_size: WrongSize | None = None,
    rename: Mapping[str, str] | None = None,
    classes: Sequence[str] | None = None,
) -> Dataset:
    """Read a dataset's folder, annotations folder or index file, or a bucket of TFRecords.

    The format is recognised and the images are found. Flaws are repaired or left out, and listed in
    the result's `problems`. With no `val` split, a fifth of `train` is held out. Only the images'
    headers are read.

    Args:
        path: One, or a list of paths and datasets to join by class name.
        images: The images' folder, if they are far from their labels.
        data_format: Such as `voc`, `coco` or `yolo`, for a folder that holds several.
        class_list: The names file, if there are several or it is elsewhere.
        wrong_size: For an image that is not of its stated size: `scale` its boxes, or `keep` them.
        rename: New names of classes, by their old ones. Classes that get one name are merged.
        classes: Keep only these, in this order, by their names after `rename`.

    Returns:
        Its splits, class names, problems and choices.

    Raises:
        InputError: If no labels are found, an index file does not parse, or the files leave open
            something that one of the options settles.

    Example:
        >>> data = yolo.load_dataset("photos")
        >>> train, names = data["train"], data.class_names
        >>> round_ones = yolo.load_dataset("photos", rename={"disc": "round"}, classes=["round"])
    """
    if data_format is not None:
        check_choice("data format", data_format, READERS)
    if wrong_size is not None:
        check_choice("wrong_size", wrong_size, get_args(WrongSize))
    parts = [
        part
        if isinstance(part, Dataset)
        else Reading(_source(part, images, data_format, class_list), data_format, wrong_size)
        for part in _each(path)
    ]
    if all(isinstance(part, Dataset) for part in parts):
        options = {"class_list": class_list, "wrong_size": wrong_size}
        refuse("the dataset is loaded already", images=images, data_format=data_format, **options)
    needs_val = not any({*part.splits} & {"train", "val"} == {"val"} for part in parts)
    datasets = [p if isinstance(p, Dataset) else p.dataset(needs_val) for p in parts]
    dataset = joined(datasets, rename or {}, classes)
    if all(problem.kind != NO_IMAGES for problem in dataset.problems):
        dataset = without_leaks(dataset)
    for choice in dataset.choices:
        log.log(logging.INFO if "held out" in choice else logging.DEBUG, "%s", choice)
    log_problems(dataset.problems)
    return dataset


def as_dataset(data: Data, **options: Any) -> Dataset:
    """The dataset itself, unless it is still to be read or changed by `load_dataset`'s options."""
    unchanged = all(value is None for value in options.values())
    return data if isinstance(data, Dataset) and unchanged else load_dataset(data, **options)


def check_outside(out: Location, data: Data) -> None:
    """Refuse to write into a dataset's folders, where results would be taken for data."""
    for part in _each(data):
        for folder in part.folders if isinstance(part, Dataset) else [part]:
            if is_url(out) or is_url(folder):
                inside = f"{out}/".startswith(f"{str(folder).rstrip('/')}/")
            else:
                inside = Path(out).resolve().is_relative_to(Path(folder).resolve())
            if inside:
                raise InputError(
                    f"{out} is inside the dataset {folder}. Choose a folder outside it."
                )


def log_problems(problems: Sequence[Problem]) -> None:
    """Warn in one line, however many problems there are."""
    if problems:
        kinds = Counter(problem.kind for problem in problems)
        counts = ", ".join(f"{kind}: {count}" for kind, count in kinds.items())
        log.warning("Problems in the data (%s). `keras-yolov3 inspect` lists them.", counts)


def _each(data: Any) -> list[Dataset | Location]:
    parts = list(data) if isinstance(data, list | tuple) else [data]
    if not parts or not all(isinstance(part, Dataset | str | os.PathLike) for part in parts):
        raise InputError(f"Expected a dataset, its path or a list of those, got {data!r}.")
    return parts


def _source(
    path: Location, images: Location | None, data_format: str | None, class_list: Location | None
) -> Source | str:
    if not is_url(path):
        return Source(
            Path(path), *(Path(given) if given else None for given in (images, class_list))
        )
    other = None if data_format == "tfrecord" else data_format
    refuse("a bucket holds TFRecords", images=images, data_format=other, class_list=class_list)
    return str(path)
