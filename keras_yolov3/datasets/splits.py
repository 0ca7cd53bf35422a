"""Keeping validation apart from training."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from keras_yolov3.datasets.annotations import Annotations, Entry
from keras_yolov3.datasets.dataset import Dataset, Problem, Sample
from keras_yolov3.datasets.finding.names import name_key, telling
from keras_yolov3.datasets.finding.source import below

HELD_OUT = 0.2
UNITED = "one image with the classes of both"

Copies = list[tuple[int, Sample]]
"""Samples of one image, each after the number of its side, in that order."""


def hold_out(entries: Sequence[Entry], usable: Sequence[Entry], top: Path) -> list[Entry]:
    """About a fifth of the entries: one of the usable ones at least, but not all of several.

    A hash of each file's name decides, so new images move no old one to the other side. Where a
    name comes again in a later folder under `top`, that folder is hashed with it.
    """
    namesakes, draws = defaultdict(list), {}
    for entry in entries:
        namesakes[_name(entry)].append(entry)
    for name, group in namesakes.items():
        earliest, *later = sorted(group, key=_folder) if group[1:] else group
        draws[earliest] = _draw(name)
        for number, entry in enumerate(later, 1):
            is_file = isinstance(entry.image, Path)
            place = telling(below(top, _folder(entry))) if is_file else [str(number)]
            draws[entry] = _draw("/".join([*place, name]))
    first, last = (pick(usable, key=draws.__getitem__) for pick in (min, max))
    return [e for e in entries if e is first or (draws[e] < HELD_OUT and e is not last)]


def without_leaks(dataset: Dataset) -> Dataset:
    """`train` without the images that are in `val` or `test` too, unless that would empty it."""
    names, leaks = list(dataset), dict[Sample, tuple[int, Sample]]()
    for group in copies([dataset[name].samples for name in names]):
        trained = [sample for side, sample in group if names[side] == "train"]
        leaks |= dict.fromkeys(trained, group[-1])
    if not leaks:
        return dataset
    kept = [sample for sample in dataset["train"] if sample not in leaks]
    action = "left out of train" if kept else "kept in both, which flatters the scores"
    problems = list(dataset.problems)
    for sample, (side, twin) in leaks.items():
        message = f"this {names[side]} image is also in train, as {sample.name}"
        problems.append(
            Problem(f"train/{names[side]} leak", str(twin.image), None, message, action)
        )
    splits = {**dataset.splits, "train": replace(dataset["train"], samples=kept or list(leaks))}
    return replace(dataset, splits=splits, problems=tuple(dict.fromkeys(problems)))


def unite_class_folders(samples: dict[Entry, Sample], notes: Annotations) -> None:
    """Make one sample of a photo that is in several classes' folders, each with its own boxes.

    OIDv4 downloads them so, and each copy would teach that the other's objects are background.
    """
    namesakes, united = defaultdict(list), set()
    for entry, sample in samples.items():
        if entry.own and entry.image and len(sample.labels):
            namesakes[entry.split, sample.name].append(entry)
    for entries in namesakes.values():
        if len({frozenset(samples[entry].labels.tolist()) for entry in entries}) == 1:
            continue
        for group in copies([[samples[entry]] for entry in entries]):
            first, *others = (entries[side] for side, _ in group)
            for other in others:
                if {*samples[first].labels}.isdisjoint(samples[other].labels):
                    samples[first] = samples[first].with_boxes_of(samples.pop(other))
                    united.add(other)
                    notes.explained |= {other.file, other.image}
                    message = f"it is also {other.image}"
                    notes.report("repeated image", first.image, None, message, UNITED)
    notes.entries = [entry for entry in notes.entries if entry not in united]


def copies(sides: Sequence[Sequence[Sample]]) -> list[Copies]:
    """The images that are on several sides, byte for byte, under whatever names."""
    groups = [[(side, sample) for side, samples in enumerate(sides) for sample in samples]]
    # Copies share their size and length, which are cheap to learn, so few files need reading.
    for key in attrgetter("size"), attrgetter("length"), _digest:
        alike: dict[object, Copies] = defaultdict(list)
        for number, group in enumerate(groups):
            for side, sample in group:
                alike[number, key(sample)].append((side, sample))
        groups = [group for group in alike.values() if group[0][0] != group[-1][0]]
    return groups


def _digest(sample: Sample) -> bytes:
    return hashlib.sha256(sample.image.read_bytes()).digest()


def _name(entry: Entry) -> str:
    if isinstance(entry.image, Path):
        return name_key(entry.image.name)
    return name_key(entry.reference if entry.image else Path(entry.reference).name)


def _folder(entry: Entry) -> Path:
    return (entry.image if isinstance(entry.image, Path) else entry.file).parent


def _draw(name: str) -> float:
    """A number in [0, 1) that depends on the name alone."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8]) / 2**64
