"""The one form that labelled photos take, whatever format they came in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol, overload

import numpy as np

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.errors import InputError, listed, suggestion
from keras_yolov3.geometry.resize import Size

SPLIT_ALIASES = {"valid": "val", "validation": "val"}
NO_IMAGES = "no images"
"""The kind of problem of a dataset that is labels alone: it can be counted, but not trained on."""


class Embedded(Protocol):
    """An encoded image that lives inside another file."""

    @property
    def length(self) -> int:
        """In bytes."""

    def read_bytes(self) -> bytes: ...


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """One photo and its `n` objects. The pixels stay on disk until they are asked for."""

    name: str
    """The image's file name."""
    image: Path | Embedded
    size: Size
    """The upright photo's height and width."""
    boxes: np.ndarray
    """`[n, 4]` float32: x1, y1, x2, y2, inside the upright photo and of positive area."""
    labels: np.ndarray
    """`[n]` int32 indices into the class names. A box with two labels has two rows."""
    crowd: np.ndarray
    """`[n]` bool: a region of many objects, ignored in training and in evaluation."""
    difficult: np.ndarray
    """`[n]` bool: an object that is trained on, but ignored in evaluation."""
    areas: np.ndarray | None = None
    """`[n]` mask areas, where the format has them. They decide small, medium and large."""

    @property
    def photo(self) -> Path | bytes:
        """The image in a form that `Detector` takes."""
        return self.image if isinstance(self.image, Path) else self.image.read_bytes()

    @property
    def location(self) -> str:
        """The image's path, or its name if it lives inside another file."""
        return str(self.image) if isinstance(self.image, Path) else self.name

    @property
    def has_objects(self) -> bool:
        """Whether any of its boxes counts in evaluation."""
        return not (self.crowd | self.difficult).all()

    @property
    def length(self) -> int:
        """The encoded image's size in bytes."""
        return self.image.stat().st_size if isinstance(self.image, Path) else self.image.length

    def only(self, keep: np.ndarray) -> "Sample":
        """The same photo with the objects that an `[n]` bool mask selects."""
        objects = (rows[keep] for rows in (self.boxes, self.labels, self.crowd, self.difficult))
        areas = None if self.areas is None else self.areas[keep]
        return Sample(self.name, self.image, self.size, *objects, areas=areas)  # type: ignore[misc]

    def with_boxes_of(self, other: "Sample") -> "Sample":
        """The same photo with another sample's objects too."""
        fields = ("boxes", "labels", "crowd", "difficult")
        both = {key: np.concatenate([getattr(self, key), getattr(other, key)]) for key in fields}
        return Sample(self.name, self.image, self.size, **both)


class Tally(NamedTuple):
    """What became of the files of one kind."""

    used: int
    left_out: int
    """For a flaw, which a problem names."""
    unmatched: int
    """Images that no label names, or label files that no split has."""


@dataclass(frozen=True, slots=True)
class Problem:
    """A flaw in a dataset, and what was done about it."""

    kind: str
    file: str
    line: int | None
    message: str
    action: str

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return f"{where}: {self.message}; {self.action}"


@dataclass(frozen=True, repr=False)
class Split:
    """The samples of `train`, `val` or `test`."""

    name: str
    class_names: tuple[str, ...]
    samples: Sequence[Sample]
    left_out: tuple[str, ...] = ()
    """The split's images that are missing, do not decode or have flawed labels."""

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Split": ...
    def __getitem__(self, index: int | slice) -> "Sample | Split":
        if isinstance(index, slice):
            return replace(self, samples=self.samples[index], left_out=())
        return self.samples[index]

    def __repr__(self) -> str:
        return f"<Split {self.name}: {len(self)} images, {self.box_count} boxes>"

    @property
    def box_count(self) -> int:
        return sum(len(sample.labels) for sample in self)

    @property
    def class_counts(self) -> list[int]:
        """The number of boxes in each class."""
        labels = np.concatenate([np.zeros(0, np.int32), *(sample.labels for sample in self)])
        return np.bincount(labels, minlength=len(self.class_names)).tolist()

    def relabelled(self, class_names: Sequence[str]) -> "Split":
        """The same samples, labelled with a model's classes. Every class in use must be there."""
        if tuple(class_names) == self.class_names:
            return self
        found = find_classes(self.class_names, class_names)
        used = {label for sample in self for label in sample.labels.tolist()}
        if unknown := [self.class_names[label] for label in sorted(used) if found[label] is None]:
            raise InputError(
                f"The {self.name} split has classes that the model lacks: {listed(unknown)}. "
                f"The model has {listed(class_names)}."
            )
        return self.renumbered(found, class_names)

    def renumbered(self, labels: Sequence[int | None], class_names: Sequence[str]) -> "Split":
        """With each class under its label among other names. None drops its boxes."""
        samples = self.samples
        if list(labels) != list(range(len(labels))):
            table = np.array([-1 if label is None else label for label in labels], np.int32)
            samples = [replace(sample, labels=table[sample.labels]) for sample in samples]
            samples = [s.only(s.labels >= 0) for s in samples] if None in labels else samples
        return replace(self, class_names=tuple(class_names), samples=samples)


@dataclass(frozen=True, repr=False)
class Dataset:
    """Splits by name, as in `data["train"]`, with the flaws that were found while reading.

    A split is a sequence of samples, and a slice of it is a split.

    Raises:
        InputError: If there is no split of that name.

    Example:
        >>> data = yolo.load_dataset("photos")
        >>> first_ten = data["train"][:10]
        >>> boxes = first_ten[0].boxes
    """

    format: str
    class_names: tuple[str, ...]
    splits: Mapping[str, Split]
    problems: Sequence[Problem] = ()
    folders: Sequence[str] = ()
    """Where it is kept. A file that is written there could be taken for part of it."""
    choices: Sequence[str] = ()
    """How its splits, photos and class names were found, in sentences."""
    files: Mapping[str, Tally] = field(default_factory=dict)
    """For its `images` and its `labels`."""

    def __getitem__(self, name: str) -> Split:
        name = SPLIT_ALIASES.get(name, name)
        if name not in self.splits:
            raise InputError(f"The dataset has no {name!r} split. {suggestion(name, self.splits)}")
        return self.splits[name]

    def __contains__(self, name: str) -> bool:
        return SPLIT_ALIASES.get(name, name) in self.splits

    def __iter__(self) -> Iterator[str]:
        return iter(self.splits)

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.format}: {len(self.class_names)} classes, {[*self.splits.values()]}>"
        )
