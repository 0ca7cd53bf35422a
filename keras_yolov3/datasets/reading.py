"""One dataset, from its files to its splits."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from keras_yolov3.architecture.class_names import spelling_key
from keras_yolov3.datasets.annotations import Annotations, Entry
from keras_yolov3.datasets.classes import settle_classes
from keras_yolov3.datasets.dataset import NO_IMAGES, Dataset, Problem, Sample, Split
from keras_yolov3.datasets.finding.accounting import account
from keras_yolov3.datasets.finding.named_splits import (
    drop_trainval_repeats,
    name_splits,
    splits_by_photos,
)
from keras_yolov3.datasets.finding.names import SPLITS
from keras_yolov3.datasets.finding.photos import find_photos
from keras_yolov3.datasets.finding.source import Source, by_folder
from keras_yolov3.datasets.finding.split_lists import apply_lists
from keras_yolov3.datasets.frames import WrongSize, settle_frames
from keras_yolov3.datasets.readers import tfrecord
from keras_yolov3.datasets.recognition import READERS, recognise
from keras_yolov3.datasets.samples import make_samples, measured
from keras_yolov3.datasets.splits import hold_out, unite_class_folders
from keras_yolov3.errors import InputError, listed


class Reading:
    """A dataset in a folder or at a bucket's URL. It is read and checked when this is made."""

    def __init__(
        self, source: Source | str, data_format: str | None, wrong_size: WrongSize | None
    ) -> None:
        self.source, self.notes = source, Annotations()
        notes, self.format = self.notes, "tfrecord"
        if isinstance(source, Source):
            self.format, files = recognise(source, data_format, notes)
            READERS[self.format].read(files, source, notes)
            _find(source, notes)
        else:
            tfrecord.read_bucket(source, notes)
        self.class_names, labels = settle_classes(notes)
        self.samples = self._samples(labels, wrong_size)

    @property
    def path(self) -> Path | str:
        return self.source.path if isinstance(self.source, Source) else self.source

    @property
    def splits(self) -> set[str | None]:
        return {entry.split for entry in self.samples}

    def dataset(self, needs_val: bool) -> Dataset:
        """With `needs_val`, part of `train` is held out if there is no `val`."""
        notes, source = self.notes, self.source
        entries = {name: [e for e in notes.entries if e.split == name] for name in SPLITS}
        if needs_val and entries["train"] and not entries["val"]:
            usable = [entry for entry in entries["train"] if entry in self.samples]
            top = source.root if isinstance(source, Source) else Path()
            entries["val"] = hold_out(entries["train"], usable, top)
            held = set(entries["val"]) if len(usable) > 1 else set()  # a lone image serves for both
            entries["train"] = [entry for entry in entries["train"] if entry not in held]
            count = sum(entry in self.samples for entry in entries["val"])
            notes.choices.append(
                f"The dataset has no val split, so {count} training images are held out, by name."
            )
        splits = {name: self._split(name, own) for name, own in entries.items() if own}
        folders, files = [str(source)], {}
        if isinstance(source, Source):
            files = account(source, notes, self.samples)
            homes = by_folder(e.image for e in notes.entries if isinstance(e.image, Path))
            folders = list(map(str, source.folders(homes)))
        found = tuple(notes.problems), tuple(folders), tuple(dict.fromkeys(notes.choices)), files
        return Dataset(self.format, self.class_names, splits, *found)

    def _split(self, name: str, entries: Sequence[Entry]) -> Split:
        samples = [self.samples[entry] for entry in entries if entry in self.samples]
        lost = [entry for entry in entries if entry not in self.samples]
        kept = {sample.image for sample in samples} if lost else set()
        left_out = (str(e.image or e.reference) for e in lost if e.image not in kept)
        return Split(name, self.class_names, samples, tuple(left_out))

    def _samples(self, labels: dict[str, int], wrong_size: WrongSize | None) -> dict[Entry, Sample]:
        notes, has_images = self.notes, isinstance(self.source, Source) and self.source.images
        sound = [entry for entry in notes.entries if not entry.flawed]
        if sound and not has_images and all(e.stated_size and not e.image for e in sound):
            for entry in sound:
                entry.size = entry.stated_size
            message = f"none of its images was found, such as {sound[0].reference!r}"
            action = "labels read alone; pass --images to use them"
            notes.report(NO_IMAGES, self.path, None, message, action)
        else:
            sound = measured(notes.entries, notes)
            settle_frames(sound, wrong_size, notes)
        samples = make_samples(sound, labels, notes)
        unite_class_folders(samples, notes)

        usable = {entry.split for entry in samples}
        for split, count in Counter(entry.split for entry in notes.entries).items():
            if split not in usable:
                own = [entry for entry in notes.entries if entry.split == split]
                files = {str(file) for entry in own for file in (entry.file, entry.image)}
                hint = " Pass --images with their folder." * (not any(e.image for e in own))
                message = f"None of the {count} {split} images of {self.path} can be used.{hint}"
                raise _refusal(message, [p for p in notes.problems if p.file in files])
        has_boxes = any(len(sample.labels) for sample in samples.values())
        if not self.class_names or not samples or (notes.problems and not has_boxes):
            raise _refusal(f"{self.path} has no usable {self.format} labels.", notes.problems)
        return samples


def _find(source: Source, notes: Annotations) -> None:
    """Give each entry its photo and its split."""
    names = {*notes.class_names, *(row.name for entry in notes.entries for row in entry.rows)}
    classes = set(map(spelling_key, names))
    is_indexed = any(entry.split for entry in notes.entries)
    name_splits(source, notes, classes)
    if not any(entry.image for entry in notes.entries):
        find_photos(source, notes, classes)
    drop_trainval_repeats(source, notes)
    if not is_indexed:
        apply_lists(source, notes)
    if not any(entry.split for entry in notes.entries):
        splits_by_photos(source, notes, classes)
    unnamed = [entry for entry in notes.entries if not entry.split]
    if 0 < len(unnamed) < len(notes.entries):
        places = sorted(map(source.shown, {e.file.parent if e.own else e.file for e in unnamed}))
        notes.choices.append(
            f"{len(unnamed):,} images of {listed(places, 3)} have no split, and are put in train."
        )
    for entry in unnamed:
        entry.split = "train"


def _refusal(message: str, problems: Sequence[Problem]) -> InputError:
    return InputError(f"{message} The first problem is {problems[0]}." if problems else message)
