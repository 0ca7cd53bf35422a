"""A recording's frames, through PyAV. Damage is passed over, and noted."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from keras_yolov3.errors import InputError, without_secrets
from keras_yolov3.progress import progress

_OPEN_SECONDS, _READ_SECONDS = 10, 5
_PROBE = {"analyzeduration": "100000"}
"""Microseconds of a stream that are studied before its first frame comes out."""
_MATROSKA_OVERHEAD = 1024
"""Its reader skips damage in silence. More bytes than this between two packets were skipped."""


class VideoFrame(NamedTuple):
    pixels: np.ndarray
    """Upright RGB."""
    number: int
    time: float
    """Seconds from the first frame. It always rises."""
    duration: float
    aspect: Fraction = Fraction(1)
    """A pixel's width over its height."""


def open_container(place: Path | str) -> InputContainer:
    try:
        if isinstance(place, Path):
            # Neither its name nor a playlist inside it can lead to the network.
            only_files = {"protocol_whitelist": "file"}
            container = av.open(f"file:{place.absolute()}", "r", container_options=only_files)
        else:
            options = _PROBE | ({"rtsp_flags": "prefer_tcp"} if place.startswith("rtsp") else {})
            timeout = _OPEN_SECONDS, _READ_SECONDS
            container = av.open(place, "r", container_options=options, timeout=timeout)
    except av.FFmpegError as error:
        reason = error.strerror
    else:
        if container.streams.video:
            return container
        container.close()
        reason = "it has no picture"
    # Outside the handler, so that no traceback leads to FFmpeg's error, which has the whole URL.
    raise InputError(f"{without_secrets(str(place))} cannot be read as video: {reason}.")


class Decoder:
    """The pictures of a container's main video stream, and what was lost on the way."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        self.stream = cast(
            av.VideoStream, container.streams.best("video") or container.streams.video[0]
        )
        self.period = 1 / float(self.stream.guessed_rate or self.stream.average_rate or 25)
        self.aspect = Fraction(str(self.stream.sample_aspect_ratio or 1))
        self.first_flaw: float | None = None
        """The seconds at which damage was met."""
        self.reached = 0.0

    def __iter__(self) -> Iterator[av.VideoFrame]:
        for packet in self._packets():
            try:
                pictures = self.stream.decode(packet)
            except av.FFmpegError:
                pictures = []
                self._note_flaw()
            for picture in pictures:
                if picture.is_corrupt:
                    self._note_flaw()
                yield picture

    def _packets(self) -> Iterator[av.Packet | None]:
        is_matroska, block, end = self.container.format.name.startswith("matroska"), None, 0
        try:
            for packet in filter(lambda packet: packet.size, self.container.demux()):
                if is_matroska and packet.pos not in (None, block):  # packets may share a block
                    if end and packet.pos - end > _MATROSKA_OVERHEAD:
                        self._note_flaw()
                    block = end = packet.pos
                end += packet.size + sum(side.data_size for side in packet.iter_sidedata())
                if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                    ticks = start + (packet.duration or 0)
                    self.reached = max(self.reached, ticks * float(packet.time_base))
                if packet.stream_index == self.stream.index:
                    if packet.is_corrupt:
                        self._note_flaw()
                    yield packet
        except av.FFmpegError:
            self._note_flaw()
        yield None  # which brings out the frames that the decoder holds

    def _note_flaw(self) -> None:
        if self.first_flaw is None:
            self.first_flaw = max(0, self.reached - (self.container.start_time or 0) / av.time_base)

    @property
    def stated_seconds(self) -> float:
        if self.container.format.name == "avi":  # whose duration shrinks with the file
            return self.stream.frames * float(self.stream.time_base or 0)
        return (self.container.duration or 0) / av.time_base


class Converter:
    """From decoded pictures to frames. It is for one thread."""

    def __init__(self) -> None:
        self._reformatter, self._numbers = VideoReformatter(), itertools.count()

    def __call__(
        self, picture: av.VideoFrame, time: float, duration: float, aspect: Fraction
    ) -> VideoFrame:
        pixels: np.ndarray = self._reformatter.reformat(
            picture, format="rgb24", threads=1
        ).to_ndarray()
        if turns := round(picture.rotation / 90) % 4:
            pixels, aspect = np.ascontiguousarray(np.rot90(pixels, turns)), aspect ** (-1) ** turns
        return VideoFrame(pixels, next(self._numbers), time, duration, aspect)


class Recording:
    """Every frame of something that has an end. Afterwards `loss` says what could not be read."""

    def __init__(self, container: InputContainer, name: str) -> None:
        self._decoder, self._name = Decoder(container), name
        self._decoder.stream.codec_context.thread_type = "AUTO"
        self.loss: str | None = None

    def __iter__(self) -> Iterator[VideoFrame]:
        decoder, convert, frame, offset = self._decoder, Converter(), None, 0.0
        total = decoder.stream.frames or None
        with decoder.container:
            for picture in progress(decoder, Path(self._name).name, total=total):
                due = frame.time + frame.duration if frame else 0.0
                if picture.time is not None and not (frame and picture.time + offset > frame.time):
                    offset = due - picture.time  # at the start, and where the clock jumps back
                time = due if picture.time is None else picture.time + offset
                duration = picture.duration * float(picture.time_base or 0) or decoder.period
                yield (frame := convert(picture, time, duration, decoder.aspect))
            self.loss = self._loss(frame.number + 1 if frame else 0)

    def _loss(self, count: int) -> str | None:
        decoder, stated = self._decoder, self._decoder.stated_seconds
        if not count:
            return f"{self._name} cannot be read as video: no frame decodes."
        flaw = decoder.first_flaw
        lost = [] if flaw is None else [f"is damaged, first at about {flaw:.1f} s"]
        if decoder.reached + 2 * decoder.period + 0.05 < stated:
            lost.append(f"is cut off, after {decoder.reached:.1f} of its {stated:.1f} s")
        return f"{self._name} {', and '.join(lost)}. {count:,} frames were read." if lost else None
