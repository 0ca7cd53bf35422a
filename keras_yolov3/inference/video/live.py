"""A camera or a stream, read on a thread of its own so that only its newest frame is kept."""

import logging
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from queue import Empty, Queue
from threading import Event, Thread

import av
import cv2
import numpy as np
from av.container import InputContainer

from keras_yolov3.errors import InputError
from keras_yolov3.inference.video.reading import Converter, Decoder, VideoFrame

log = logging.getLogger(__name__)

Pictures = Generator[tuple[av.VideoFrame, Fraction], None, None]
"""One connection's pictures, each with its pixels' aspect."""

_RETRY_SECONDS = 0.5
_CATCH_UP_SECONDS = 0.1
_LAST_FRAME_SECONDS = 1 / 30


def camera_pictures(number: int) -> Pictures:
    """Through OpenCV, which knows cameras by number on every system."""
    capture = cv2.VideoCapture(number)
    try:
        while (read := capture.read())[0]:
            yield av.VideoFrame.from_ndarray(np.asarray(read[1], np.uint8), "bgr24"), Fraction(1)
    finally:
        capture.release()


def stream_pictures(container: InputContainer) -> Pictures:
    with container:
        decoder = Decoder(container)
        yield from ((picture, decoder.aspect) for picture in _caught_up(iter(decoder)))


def _caught_up(pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Without those that piled up while the stream was opened, which come all at once."""
    newest, until = next(pictures, None), time.perf_counter() + _CATCH_UP_SECONDS
    while time.perf_counter() < until and (newer := next(pictures, None)):
        newest = newer
    if newest:
        yield newest
    yield from pictures


class LiveSource:
    """Frames without end, timed by their arrival. A connection that was once good is made again."""

    loss = None

    def __init__(self, first: Pictures, reconnect: Callable[[], Pictures], name: str) -> None:
        self._first, self._reconnect, self._name = first, reconnect, name
        self._newest: Queue[tuple[av.VideoFrame, Fraction, float] | Exception] = Queue(1)
        self._stopped = Event()

    def __iter__(self) -> Iterator[VideoFrame]:
        convert, begun = Converter(), None
        (reader := Thread(target=self._read, daemon=True)).start()
        try:
            while not isinstance(newest := self._newest.get(), Exception):
                picture, aspect, arrival = newest
                begun = begun or arrival
                yield convert(picture, arrival - begun, _LAST_FRAME_SECONDS, aspect)
            raise newest
        finally:
            self._stopped.set()
            reader.join(1)

    def _read(self) -> None:
        try:
            if not self._follow(self._first):
                raise InputError(f"{self._name} cannot be read as video: it sends no frame.")
            was_connected = True
            while not self._stopped.wait(_RETRY_SECONDS):
                if was_connected:
                    log.warning("%s has stopped. Connecting again.", self._name)
                was_connected = False
                with suppress(InputError):
                    was_connected = self._follow(self._reconnect())
        except Exception as error:
            self._offer(error)

    def _follow(self, pictures: Pictures) -> bool:
        """Pass pictures on until they end, and say whether there were any."""
        arrival = None
        with closing(pictures):
            for picture, aspect in pictures:
                if self._stopped.is_set():
                    break
                self._offer((picture, aspect, arrival := time.perf_counter()))
        return arrival is not None

    def _offer(self, item: tuple[av.VideoFrame, Fraction, float] | Exception) -> None:
        with suppress(Empty):
            self._newest.get_nowait()
        self._newest.put(item)
