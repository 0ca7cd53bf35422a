"""Videos to test and measure with: written files, a pan over labelled photos, and a live stream."""

import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from threading import Event, Thread
from typing import Any

import av
import numpy as np

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.files.images import read_resized

_BITS = 16


def write_clip(
    target: Any,
    frames: Iterable[np.ndarray],
    codec: str = "libx264",
    rate: Fraction | int = 25,
    milliseconds: Sequence[int] | None = None,
    rotation: int = 0,
    options: dict[str, str] | None = None,
    **container_options: Any,
) -> Any:
    """To a path or a file, at an even `rate` or with each frame's `milliseconds`."""
    with av.open(target, "w", **container_options) as container:
        stream: Any = container.add_stream(codec, rate, options)
        context = stream.codec_context
        context.time_base = Fraction(1, 1000) if milliseconds else 1 / Fraction(rate)
        context.pix_fmt, context.gop_size = "yuvj420p" if codec == "mjpeg" else "yuv420p", 25
        if rotation:
            stream.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            if not number:
                context.height, context.width = pixels.shape[:2]
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            picture.pts = milliseconds[number] if milliseconds else number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return target


class Pan:
    """A view that slides to the right along photos in a row, with grey before and after them."""

    def __init__(self, split: Split, size: tuple[int, int], step: int) -> None:
        photos = [read_resized(sample.photo, size, "stretch")[0] for sample in split]
        blank, (_, width) = np.full_like(photos[0], 128), size
        self._strip, self._width = np.hstack([blank, *photos, blank]), width
        self.lefts = range(0, self._strip.shape[1] - width + 1, step)
        self.boxes = np.vstack(
            [
                s.boxes * np.tile(np.divide(size, s.size)[::-1], 2) + np.array([left, 0] * 2)
                for s, left in zip(split, range(width, self._strip.shape[1], width), strict=False)
            ]
        )
        self.names = [split.class_names[label] for s in split for label in s.labels]

    def frames(self) -> Iterator[np.ndarray]:
        return (self._strip[:, left : left + self._width] for left in self.lefts)

    def truth(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each frame's objects that are at least half in view: their ids, and the parts seen."""
        for left in self.lefts:
            boxes = self.boxes - [left, 0, left, 0]
            ids = np.flatnonzero(
                abs(boxes[:, ::2].mean(axis=1) - self._width / 2) < self._width / 2
            )
            yield ids, boxes[ids].clip(0, [self._width, np.inf] * 2)


class Stream:
    """H.264 over HTTP on loopback, in real time. Each frame shows its number as bars."""

    def __init__(self, rate: int = 25, size: tuple[int, int] = (240, 320)) -> None:
        self.rate, self.size, self.port = rate, size, 0
        self.sent: list[float] = []
        """When each frame left."""
        self.start()
        self.url = f"http://127.0.0.1:{self.port}/live"

    def start(self) -> None:
        server, self._stopped = socket.create_server(("127.0.0.1", self.port)), Event()
        self.port = server.getsockname()[1]
        server.settimeout(0.1)
        self._thread = Thread(target=self._serve, args=[server], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    @staticmethod
    def number_in(pixels: np.ndarray) -> int:
        bars = pixels[0, pixels.shape[1] // _BITS // 2 :: pixels.shape[1] // _BITS, 0]
        return int((bars > 128) @ (1 << np.arange(_BITS)))

    def _serve(self, server: socket.socket) -> None:
        options = {"preset": "ultrafast", "tune": "zerolatency"}
        with server:
            while not self._stopped.is_set():
                with suppress(OSError, av.FFmpegError), server.accept()[0] as client:
                    client.recv(4096)
                    client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
                    with client.makefile("wb", 0) as file:
                        write_clip(
                            file, self._frames(), rate=self.rate, options=options, format="mpegts"
                        )

    def _frames(self) -> Iterator[np.ndarray]:
        (height, width), due = self.size, time.perf_counter()
        while not self._stopped.wait((due := due + 1 / self.rate) - time.perf_counter()):
            bars = (len(self.sent) >> np.arange(_BITS) & 1).astype(np.uint8) * 255
            self.sent.append(time.perf_counter())
            yield np.broadcast_to(bars.repeat(width // _BITS)[:, None], (height, width, 3))


def tracking_figures(pan: Pan, clip: Path, detector: Any, line: Sequence[float]) -> dict[str, Any]:
    """By the metrics of `trackers`, on a clip of the pan. A sliver at the edge is no error."""
    from trackers.eval import compute_clear_metrics, compute_identity_metrics

    from keras_yolov3.geometry.overlap import pairwise_iou

    columns: tuple[list, list, list] = [], [], []
    for found, (ids, boxes) in zip(detector.video(clip, line=line), pan.truth(), strict=True):
        known = found[found.tracks >= 0]
        overlap = pairwise_iou(boxes, known.boxes)
        whole = (known.boxes[:, 0] > 2) & (known.boxes[:, 2] < found.size[1] - 2)
        judged = whole | (overlap >= 0.5).any(axis=0)
        for column, values in zip(
            columns, (ids, known.tracks[judged], overlap[:, judged]), strict=True
        ):
            column.append(values)
    clear = compute_clear_metrics(*columns)
    figures = {"IDF1": compute_identity_metrics(*columns)["IDF1"], "MOTA": clear["MOTA"]}
    return figures | {"id switches": clear["IDSW"], "counts": found.counts}
