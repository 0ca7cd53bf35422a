"""Keeping validation apart from training."""

import hashlib
from collections.abc import Iterator, Sequence

from keras_yolov3.datasets.dataset import Problem, Sample
from keras_yolov3.datasets.readers.source import name_key

HELD_OUT = 0.2


def hold_out(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """About four fifths and one fifth of the samples, neither empty.

    A hash of each file's name decides, so new images move no old one to the other side. A lone
    image has to serve on both sides.
    """
    draws = [_draw(sample.name) for sample in samples]
    held = [draw < HELD_OUT for draw in draws]
    if not any(held):
        held[draws.index(min(draws))] = True
    if all(held):
        held[draws.index(max(draws))] = False
    train = [sample for sample, out in zip(samples, held, strict=True) if not out]
    return train, [sample for sample, out in zip(samples, held, strict=True) if out] or train


def is_held_out(name: str) -> bool:
    return _draw(name) < HELD_OUT


def leaks(train: Sequence[Sample], val: Sequence[Sample]) -> Iterator[Problem]:
    """The validation images that are also in `train`, byte for byte, under whatever name."""
    # Copies share their size and length, which are cheap to learn, so few files need reading.
    sides = [[((s.size, s.length), s) for s in samples] for samples in (train, val)]
    suspect = set.intersection(*({outline for outline, _ in side} for side in sides))
    trained = {_digest(sample): sample for outline, sample in sides[0] if outline in suspect}
    for outline, sample in sides[1]:
        if outline in suspect and (twin := trained.get(_digest(sample))):
            message = f"this val image is also in train, as {twin.name}"
            action = "kept in both, which flatters the scores"
            yield Problem("train/val leak", str(sample.image), None, message, action)


def _draw(name: str) -> float:
    """A number in [0, 1) that depends on the name alone."""
    digest = hashlib.sha256(name_key(name).encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) / 2**64


def _digest(sample: Sample) -> bytes:
    return hashlib.sha256(sample.image.read_bytes()).digest()
