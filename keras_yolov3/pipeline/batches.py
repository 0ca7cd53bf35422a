"""Batches of a split on the host: shuffled, decoded, cached and augmented."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.errors import InputError
from keras_yolov3.geometry.resize import ResizeMode, Size
from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.pipeline.crops import crop_chances, crop_window, views_an_epoch
from keras_yolov3.pipeline.examples import PADDING, Example, centred, load_example

CACHE_MEGABYTES = 2048

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
"""`[B, height, width, 3]` uint8 pixels, `[B, M, 4]` boxes and `[B, M]` labels, −1 for padding."""


@dataclass
class Batches:
    """A batch depends only on the seed, the epoch and its number, whichever thread makes it."""

    split: Split
    size: Size
    resize: ResizeMode
    batch_size: int
    augmentation: Augmentation | None
    """With None, samples come in order and unchanged, and the last batch may be short."""
    seed: int = 0
    cache_megabytes: float = CACHE_MEGABYTES
    """Resized photos are kept in memory until they fill this much."""
    replicas: int = 1
    """An epoch has a batch for each of this many devices at every step."""
    shard: slice = field(default_factory=lambda: slice(None))
    """Which of an epoch's batches this machine makes."""
    epoch: int = 0
    """The epoch that the next pass is."""
    crop: int = 0
    """Train on windows with sides of at most this many pixels, or with 0 on whole photos."""

    def __post_init__(self) -> None:
        if self.batch_size < 1 or not len(self.split):
            raise InputError(f"Cannot make batches of {self.batch_size} from {self.split}.")
        self._cache: dict[int, Example] = {}
        self._room = self.cache_megabytes * 2**20
        self._lock = threading.Lock()
        self.window = crop_window(self.size, self.crop)
        self._count = views_an_epoch(self.split, self.size, self.resize, self.crop)
        self._chances = crop_chances(self.split) if self._count > len(self.split) else None

    def __len__(self) -> int:
        return len(self._numbers())

    def next_pass(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The arguments of `load` for each batch of the next epoch."""
        epoch, self.epoch = self.epoch, self.epoch + 1
        order = np.arange(len(self.split))
        if self.augmentation is not None:
            rng = np.random.default_rng([self.seed, epoch])
            if more := self._count - len(order):
                order = np.append(order, rng.choice(order, more, p=self._chances))
            order = rng.permutation(order)
            # The last batch is filled from the start: batch norm learns badly from a short one.
            order = np.resize(order, (self._numbers()[-1] + 1) * self.batch_size)
        for number in self._numbers():
            indices = order[number * self.batch_size : (number + 1) * self.batch_size]
            yield indices, np.array([self.seed, epoch, number + 1])

    def load(self, indices: np.ndarray, seed: np.ndarray) -> Arrays:
        examples = [self._example(index) for index in indices.tolist()]
        whole = self.size if self.window != self.size else None
        return assemble(examples, self.window, self.augmentation, seed, whole)

    def _numbers(self) -> range:
        steps = math.ceil(self._count / (self.batch_size * self.replicas))
        return range(steps * self.replicas)[self.shard]

    def _example(self, index: int) -> Example:
        if index in self._cache:
            return self._cache[index]
        example = load_example(self.split[index], self.size, self.resize)
        with self._lock:
            if index not in self._cache and self._room >= example.pixels.nbytes:
                self._cache[index] = example
                self._room -= example.pixels.nbytes
        return example


def assemble(
    examples: Sequence[Example],
    size: Size,
    augmentation: Augmentation | None,
    seed: np.ndarray,
    whole: Size | None = None,
) -> Arrays:
    """Bring examples at training scale to exactly `size`, and stack them."""
    if augmentation is None:
        examples = [centred(example, size) for example in examples]
    else:
        examples = augmentation(examples, size, np.random.default_rng(seed), whole)
    most = max(len(example.labels) for example in examples)
    boxes = np.zeros((len(examples), most, 4), np.float32)
    labels = np.full((len(examples), most), PADDING, np.int32)
    for row, example in enumerate(examples):
        boxes[row, : len(example.labels)] = example.boxes
        labels[row, : len(example.labels)] = example.labels
    return np.stack([example.pixels for example in examples]), boxes, labels
