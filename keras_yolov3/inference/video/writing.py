"""Frames as an H.264 `.mp4` that a browser plays, each at its own time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from keras_yolov3.errors import InputError
from keras_yolov3.files.output import Output
from keras_yolov3.inference.video.reading import VideoFrame

_TICKS = 90_000
_ENCODING = {"preset": "ultrafast", "crf": "24"}
"""A slower preset takes longer than a small model does."""
_BT709 = 1


@contextmanager
def write_video(
    output: Output, path: Path, first: VideoFrame
) -> Iterator[Callable[[VideoFrame], None]]:
    """Yield a function that adds a frame, at the `first` one's size. The file appears whole."""
    size, options = first.pixels.shape[:2], {"movflags": "faststart"}
    with (
        output.file(path) as draft,
        av.open(f"file:{draft.absolute()}", "w", "mp4", container_options=options) as container,
    ):
        stream = container.add_stream("libx264", options=_ENCODING)
        codec, reformatter = stream.codec_context, VideoReformatter()
        codec.height, codec.width = (side + side % 2 for side in size)  # as 4:2:0 colour needs
        codec.time_base = stream.time_base = Fraction(1, _TICKS)
        codec.framerate = Fraction(1 / first.duration).limit_denominator(1001)
        codec.pix_fmt, codec.sample_aspect_ratio = "yuv420p", first.aspect
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.thread_type = "FRAME"
        try:
            codec.open()
        except av.FFmpegError:
            raise InputError(f"{path}: H.264 cannot hold frames of {size[0]}x{size[1]}.") from None
        durations: dict[int, int] = {}
        latest = -1

        def encode(picture: av.VideoFrame | None) -> None:
            for packet in stream.encode(picture):
                packet.duration = durations.pop(packet.pts or 0)
                container.mux(packet)

        def add(frame: VideoFrame) -> None:
            nonlocal latest
            pixels = frame.pixels
            if pixels.shape[:2] != size:
                pixels = cv2.resize(pixels, size[::-1])
            if size != (codec.height, codec.width):
                pixels = np.pad(pixels, [(0, size[0] % 2), (0, size[1] % 2), (0, 0)], "edge")
            picture = reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels)),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            picture.pts = latest = max(round(frame.time * _TICKS), latest + 1)
            picture.time_base, durations[latest] = codec.time_base, round(frame.duration * _TICKS)
            encode(picture)

        yield add
        encode(None)
