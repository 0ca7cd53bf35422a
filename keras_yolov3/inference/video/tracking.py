"""Objects followed from frame to frame, by Roboflow's ByteTrack, and counted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.errors import InputError
from keras_yolov3.geometry.overlap import survivors
from keras_yolov3.inference.detections import Counts, Detections

_FORGOTTEN_SECONDS = 5
"""Well after the tracker has given an object up."""
_FRAMES_ACROSS = 2
"""An object has crossed once its centre is seen beyond the line this many times running."""


class Tracker:
    """Gives detections their ids. An object counts under the class that it has most often had."""

    def __init__(self, spec: Spec, line: Sequence[float] | None = None) -> None:
        self._spec, self._line = spec, None if line is None else _Line(line)
        self._tracker = ByteTrackTracker(
            track_activation_threshold=spec.score, high_conf_det_threshold=spec.score
        )
        self._votes: dict[int, Counter[str]] = {}
        self._last_seen: dict[int, float] = {}
        self._objects = Counter[str]()

    def __call__(self, found: Detections, time: float) -> Detections:
        """Weaker detections than the spec's keep a track alive, but are not given back."""
        one_group = np.zeros_like(found.labels)  # an object under two names has one track
        rows = survivors(found.boxes, found.scores, one_group, self._spec.repeat_iou)
        given = sv.Detections(found.boxes[rows], confidence=found.scores[rows], data={"row": rows})
        tracked, tracks = self._tracker.update(given, timestamp=time), np.full(len(found), -1)
        if len(tracked):
            tracks[np.asarray(tracked.data["row"])] = tracked.tracker_id
        found = replace(found, tracks=tracks)
        known = found[tracks >= 0]
        names = [
            self._vote(*row, time)
            for row in zip(tracks[tracks >= 0].tolist(), known.names, known.scores, strict=True)
        ]
        for track in [t for t, seen in self._last_seen.items() if seen < time - _FORGOTTEN_SECONDS]:
            del self._votes[track], self._last_seen[track]
        counts = Counts(dict(+self._objects), self._line.count(known, names) if self._line else {})
        return replace(found[found.scores > self._spec.score], counts=counts)

    def _vote(self, track: int, name: str, score: float, time: float) -> str:
        """The track's class, now that it has been seen as `name`."""
        votes = self._votes.setdefault(track, Counter())
        self._objects.subtract(old for old, _ in votes.most_common(1))
        votes[name] += round(100 * score)
        self._objects[leader := votes.most_common(1)[0][0]] += 1
        self._last_seen[track] = time
        return leader


class _Line:
    def __init__(self, line: Sequence[float]) -> None:
        if len(line) != 4 or not np.isfinite(line).all() or tuple(line[:2]) == tuple(line[2:]):
            raise InputError(f"Expected a line as x1, y1, x2, y2 with two ends, got {list(line)}.")
        ends = [sv.Point(*line[:2]), sv.Point(*line[2:])]
        is_level = abs(line[2] - line[0]) > abs(line[3] - line[1])
        # supervision counts "in" to the left of one who walks from the first end to the second.
        start, end = sorted(ends, key=lambda point: point.x if is_level else -point.y)
        self._zone = sv.LineZone(start, end, [sv.Position.CENTER], _FRAMES_ACROSS)
        ways = ("up", "down") if is_level else ("left", "right")
        self._crossed = {way: Counter[str]() for way in ways}

    def count(self, known: Detections, names: list[str]) -> dict[str, dict[str, int]]:
        crossings = self._zone.trigger(known.to_supervision())
        for counter, crossed in zip(self._crossed.values(), crossings, strict=True):
            counter.update(names[at] for at in np.flatnonzero(crossed))
        return {way: dict(counter) for way, counter in self._crossed.items()}
