"""`load_dataset`: from the folder that a labelling tool wrote to a `Dataset`."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from keras_yolov3.datasets.classes import settle_classes
from keras_yolov3.datasets.dataset import Dataset, Problem, Sample, Split
from keras_yolov3.datasets.readers import coco, csv, keras_yolo3, tfrecord, voc, yolo
from keras_yolov3.datasets.readers.annotations import Annotations
from keras_yolov3.datasets.readers.source import Source
from keras_yolov3.datasets.records.storage import is_url
from keras_yolov3.datasets.samples import make_samples, measured
from keras_yolov3.datasets.splits import hold_out, is_held_out, leaks
from keras_yolov3.errors import InputError, check_choice, refuse
from keras_yolov3.files.text import Location

log = logging.getLogger(__name__)

READERS = {
    "voc": voc,
    "coco": coco,
    "yolo": yolo,
    "tfrecord": tfrecord,
    "csv": csv,
    "keras-yolo3": keras_yolo3,
}
SPLITS = ["train", "val", "test"]
NO_IMAGES = "no images"
"""The kind of problem of a dataset that is labels alone: it can be counted, but not trained on."""


def load_dataset(
    path: Location, *, images: Location | None = None, data_format: str | None = None
) -> Dataset:
    """Read a dataset's folder, annotations folder or index file, or a bucket of TFRecords.

    The format is recognised and the images are found; `data_format` and `images` settle what is
    ambiguous. Flaws are repaired or left out, and listed in the result's `problems`. With no `val`
    split, a fifth of `train` is held out. Only the images' headers are read.

    Args:
        images: The images' folder, if they are far from their labels.
        data_format: `voc`, `coco`, `yolo`, `tfrecord`, `csv` or `keras-yolo3`.

    Returns:
        Its splits, class names and problems.

    Raises:
        InputError: If no labels are found, several formats are, or an index file does not parse.

    Example:
        >>> data = yolo.load_dataset("photos")
        >>> train, names = data["train"], data.class_names
    """
    if data_format is not None:
        check_choice("data format", data_format, READERS)
    notes = Annotations()
    if is_url(path):
        other_format = None if data_format == "tfrecord" else data_format
        refuse("a bucket holds TFRecords", images=images, data_format=other_format)
        data_format = "tfrecord"
        tfrecord.read_bucket(str(path), notes)
        folders = [str(path)]
    else:
        source = Source(Path(path), Path(images) if images else None)
        data_format, files = _recognise(source, data_format)
        READERS[data_format].read(files, source, notes)
        found = (entry.image for entry in notes.entries if isinstance(entry.image, Path))
        folders = list(map(str, source.folders(found)))

    class_names, labels = settle_classes(notes)
    labels_only = not images and all(e.stated_size and not e.image for e in notes.entries)
    samples = _samples(notes, labels, labels_only)
    if not class_names or not samples or (notes.problems and not _any_box(samples)):
        raise _nothing_usable(f"{path} has no usable {data_format} labels.", notes.problems)
    if labels_only:
        message = f"none of its images was found, such as {notes.entries[0].reference!r}"
        notes.report(NO_IMAGES, path, None, message, "labels read alone; pass --images to use them")
    left_out = {name: _left_out(notes, name, samples[name]) for name in samples}
    if "train" in samples and "val" not in samples:
        left_out["val"] = [image for image in left_out["train"] if is_held_out(Path(image).name)]
        left_out["train"] = sorted({*left_out["train"]} - {*left_out["val"]})
        samples["train"], samples["val"] = hold_out(samples["train"])
        message = "The dataset has no val split, so %d training images are held out, by name."
        log.info(message, len(samples["val"]))
    if "train" in samples and not labels_only:
        notes.problems += leaks(samples["train"], samples["val"])
    log_problems(notes.problems)
    splits = {
        name: Split(name, class_names, samples[name], tuple(left_out[name]))
        for name in SPLITS
        if name in samples
    }
    return Dataset(data_format, class_names, splits, tuple(notes.problems), tuple(folders))


def as_dataset(
    data: Dataset | Location, images: Location | None = None, data_format: str | None = None
) -> Dataset:
    """The dataset itself, or the one at a path."""
    if isinstance(data, Dataset):
        refuse("the dataset is loaded already", images=images, data_format=data_format)
        return data
    return load_dataset(data, images=images, data_format=data_format)


def check_outside(out: Location, data: Dataset | Location) -> None:
    """Refuse to write into a dataset's folders, where results would be taken for data."""
    for folder in data.folders if isinstance(data, Dataset) else [data]:
        if is_url(out) or is_url(folder):
            inside = f"{out}/".startswith(f"{str(folder).rstrip('/')}/")
        else:
            inside = Path(out).resolve().is_relative_to(Path(folder).resolve())
        if inside:
            raise InputError(f"{out} is inside the dataset {folder}. Choose a folder outside it.")


def log_problems(problems: Sequence[Problem]) -> None:
    """Warn in one line, however many problems there are."""
    if problems:
        kinds = Counter(problem.kind for problem in problems)
        counts = ", ".join(f"{kind}: {count}" for kind, count in kinds.items())
        log.warning("Problems in the data (%s). `keras-yolov3 inspect` lists them.", counts)


def _recognise(source: Source, data_format: str | None) -> tuple[str, list[Path]]:
    formats = [data_format] if data_format else list(READERS)
    found = {name: files for name in formats if (files := READERS[name].find(source))}
    if not found:
        raise InputError(
            f"Found no annotations in {source.path}. Expected the format {', '.join(formats)}, "
            "with text in UTF-8."
        )
    if len(found) > 1:
        examples = ", ".join(f"{name} ({files[0]})" for name, files in found.items())
        raise InputError(
            f"{source.path} holds several formats: {examples}. Choose one with --data-format."
        )
    return found.popitem()


def _samples(
    notes: Annotations, labels: dict[str, int], labels_only: bool
) -> dict[str, list[Sample]]:
    samples = {}
    for split in dict.fromkeys(entry.split for entry in notes.entries):
        entries, before = [e for e in notes.entries if e.split == split], len(notes.problems)
        if labels_only:
            sized = [(entry, entry.stated_size) for entry in entries if entry.stated_size]
        elif not (sized := measured(entries, notes)):
            hint = "" if any(e.image for e in entries) else " Pass --images with their folder."
            message = f"None of the {len(entries)} {split} images can be used.{hint}"
            raise _nothing_usable(message, notes.problems[before:])
        samples[split] = make_samples(sized, labels, notes)
    return samples


def _left_out(notes: Annotations, split: str, samples: list[Sample]) -> list[str]:
    kept = {sample.image for sample in samples}
    if len(samples) == len(entries := [entry for entry in notes.entries if entry.split == split]):
        return []
    return [str(entry.image or entry.reference) for entry in entries if entry.image not in kept]


def _any_box(samples: dict[str, list[Sample]]) -> bool:
    return any(len(sample.labels) for split in samples.values() for sample in split)


def _nothing_usable(message: str, problems: Sequence[Problem]) -> InputError:
    return InputError(f"{message} The first problem is {problems[0]}." if problems else message)
