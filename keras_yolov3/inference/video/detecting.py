"""`Video`: the detections in each frame of a file, a camera or a stream."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from keras_yolov3.errors import InputError, without_secrets
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.tiling import detect_tiled
from keras_yolov3.inference.video.live import LiveSource, camera_pictures, stream_pictures
from keras_yolov3.inference.video.places import Place, place_of
from keras_yolov3.inference.video.reading import Recording, VideoFrame, open_container

Item = TypeVar("Item")

_WEAK = 0.4
"""A track survives on detections down to this share of the threshold."""


class Video:
    """What `Detector.video` returns: an iterator of `Detections`, which can be closed early."""

    frame: VideoFrame
    """The one that the latest detections are of."""

    def __init__(
        self,
        detector: Detector,
        source: str | int | os.PathLike[str],
        track: bool = False,
        line: Sequence[float] | None = None,
        tile: int | None = None,
    ) -> None:
        self._follow: Callable[[Detections, float], Detections] = lambda found, _: found
        if track or line is not None:
            from keras_yolov3.inference.video.tracking import Tracker

            self._follow = Tracker(detector.spec, line)
            detector = Detector(
                detector, max(_WEAK * detector.spec.score, detector.engine.spec.score)
            )
        self._results = _results(_open(place_of(source)), detector, tile)

    @property
    def pixels(self) -> np.ndarray:
        """The upright RGB frame that the latest detections are of."""
        return self.frame.pixels

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Detections:
        self.frame, found = next(self._results)
        timed = replace(found, frame=self.frame.number, time=self.frame.time)
        return self._follow(timed, self.frame.time)

    def close(self) -> None:
        self._results.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open(place: Place) -> Recording | LiveSource:
    if isinstance(place, int):
        return LiveSource(
            camera_pictures(place), partial(camera_pictures, place), f"Camera {place}"
        )
    container, name = open_container(place), without_secrets(str(place))
    if isinstance(place, Path) or container.duration:
        return Recording(container, name)
    return LiveSource(
        stream_pictures(container), lambda: stream_pictures(open_container(place)), name
    )


def _results(
    source: Recording | LiveSource, detector: Detector, tile: int | None
) -> Generator[tuple[VideoFrame, Detections], None, None]:
    if tile is None and isinstance(source, Recording):
        prepared = _ahead((frame, detector.prepare(frame.pixels)) for frame in source)
        with closing(prepared):
            while batch := list(islice(prepared, detector.engine.batch_size)):
                frames, inputs = zip(*batch, strict=True)
                yield from zip(frames, detector.finish(inputs), strict=True)
    else:  # a live frame that waited its turn would be old
        for frame in source:
            pixels = frame.pixels
            yield frame, detector(pixels) if tile is None else detect_tiled(detector, pixels, tile)
    if source.loss:
        raise InputError(source.loss)


def _ahead(items: Iterable[Item], count: int = 3) -> Generator[Item, None, None]:
    """The same items, made on another thread while the last ones are used."""
    with ThreadPoolExecutor(1) as pool:
        step = partial(pool.submit, next, iter(items), None)
        pending = deque(step() for _ in range(count))
        while (item := pending.popleft().result()) is not None:
            pending.append(step())
            yield item
