"""What a run was trained and validated on, in few enough words to keep in its checkpoint."""

import hashlib
from collections.abc import Iterable
from typing import TypedDict

from keras_yolov3.datasets.dataset import Dataset, Sample, Split


class Outline(TypedDict):
    """The same wherever a split is kept, and in whatever order its photos and classes come."""

    counts: str
    photos: str
    """A digest of their names, sizes and lengths."""
    labels: str
    """A digest of their boxes and class names."""


Fingerprint = dict[str, Outline]


def fingerprint(data: Dataset) -> Fingerprint:
    return {name: _outline(data[name]) for name in ("train", "val")}


def differences(before: Fingerprint, now: Fingerprint) -> list[str]:
    """A clause for each split that has changed."""
    found = []
    for name, old in before.items():
        new = now[name]
        if old["counts"] != new["counts"]:
            found.append(f"{name} had {old['counts']}, and now has {new['counts']}")
        elif old != new:
            found.append(
                f"{name} has other {'labels' if old['photos'] == new['photos'] else 'photos'}"
            )
    return found


def _outline(split: Split) -> Outline:
    def objects(sample: Sample) -> list[tuple]:
        names = [split.class_names[label] for label in sample.labels]
        columns = sample.boxes.round().astype(int), sample.crowd, sample.difficult
        return sorted(zip(names, *(column.tolist() for column in columns), strict=True))

    return {
        "counts": f"{len(split)} photos with {split.box_count} boxes",
        "photos": _digest((s.name, *map(int, s.size), s.length) for s in split),
        "labels": _digest((s.name, objects(s)) for s in split),
    }


def _digest(items: Iterable[tuple]) -> str:
    return hashlib.sha256("\n".join(sorted(map(ascii, items))).encode()).hexdigest()
