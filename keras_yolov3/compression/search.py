"""The search for the fastest model: what has been tried, and what to try next."""

import json
import math
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from keras_yolov3.errors import InputError, check_format_version
from keras_yolov3.geometry.resize import Size
from keras_yolov3.training.fingerprint import Fingerprint
from keras_yolov3.training.recipe import Positive, Seed

FORMAT_VERSION = 1
MAX_LOSS = 0.01

_MOST_STEPS = 6
_LEAP = 3.0
"""A step makes a model at most this many times as fast."""
_WORTHWHILE = 1.08
"""A step that would gain less is not taken."""
_STALLED = 1.02
"""A step that gained less shows that there is nothing more to cut."""
_LEAST_MINUTES = 0.25
_TRAINING_IN_CUTS = 6
"""`train`'s start-up, validation and export take about as long as a cut. A step that is not
several times that would hardly train."""


class Goal(msgspec.Struct, frozen=True):
    max_loss: Annotated[float, Meta(ge=0, le=1)] | None = None
    latency: Positive | None = None
    minutes: Positive | None = None
    seed: Seed | None = None


class Step(msgspec.Struct, frozen=True):
    """A model on the way. The source is step 0."""

    milliseconds: float
    ap: float
    size: Size
    weights: int
    parent: int = 0


class Aim(NamedTuple):
    parent: int
    """The step whose model is to be cut."""
    milliseconds: float
    minutes: float | None


class Search(msgspec.Struct, kw_only=True):
    """All that `--resume` needs, beside the steps' own folders."""

    format_version: int = FORMAT_VERSION
    source: str
    """A digest of its weights."""
    data: Fingerprint
    goal: Goal
    steps: list[Step]
    seconds: float = 0.0
    is_training: bool = False
    """Whether the checkpoint in the next step's folder is this search's."""

    @classmethod
    def read(cls, path: Path) -> "Search":
        if not path.is_file():
            raise InputError(f"There is nothing to resume in {path.parent}. Leave out --resume.")
        try:
            stored = json.loads(path.read_bytes())
            check_format_version(path, stored["format_version"], FORMAT_VERSION)
            return msgspec.convert(stored, cls)
        except (json.JSONDecodeError, KeyError, TypeError, msgspec.ValidationError):
            raise InputError(f"{path} is damaged.") from None

    @property
    def least_ap(self) -> float:
        return self.steps[0].ap - (MAX_LOSS if self.goal.max_loss is None else self.goal.max_loss)

    @property
    def chosen(self) -> int:
        """The fastest step that is accurate enough or, for a latency, the fastest of all."""
        fit = (i for i, s in enumerate(self.steps) if self.goal.latency or s.ap >= self.least_ap)
        return min(fit, key=lambda i: self.steps[i].milliseconds)

    def next_aim(self) -> Aim | None:
        """Leap while that succeeds, and then halve the gap to the slowest failure."""
        now, last, done = self.steps[self.chosen].milliseconds, self.steps[-1], len(self.steps) - 1
        if done and self.steps[last.parent].milliseconds < last.milliseconds * _STALLED:
            return None
        if latency := self.goal.latency:
            left = math.ceil(math.log(now / latency, _LEAP))
            if left <= 0:
                return None
            # A little under, since a trained model also has boxes to suppress.
            return Aim(self.chosen, now * (0.93 * latency / now) ** (1 / left), self._share(left))

        failures = [step.milliseconds for step in self.steps if step.milliseconds < now]
        aim = math.sqrt(now * max(failures)) if failures else now / _LEAP
        left = int(min(_MOST_STEPS, max(2, self.goal.minutes or math.inf))) - done
        is_late = done and self._minutes_left < self.seconds / 60 / done / 2
        if left <= 0 or is_late or aim * _WORTHWHILE > now:
            return None
        return Aim(self.chosen, aim, self._share(left))

    def training_minutes(self, share: float, cutting: float) -> float:
        """For a step with that `share` of the time, whose cut has taken `cutting` minutes."""
        wanted = max(share - cutting, 0 if self.goal.latency else _TRAINING_IN_CUTS * cutting)
        return max(min(wanted, self._minutes_left - cutting), _LEAST_MINUTES)

    @property
    def _minutes_left(self) -> float:
        return (self.goal.minutes or math.inf) - self.seconds / 60

    def _share(self, steps: int) -> float | None:
        return self.goal.minutes and max(self._minutes_left / steps, _LEAST_MINUTES)
