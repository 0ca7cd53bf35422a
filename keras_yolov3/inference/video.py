"""Video files and cameras as RGB frames, through OpenCV."""

import itertools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from keras_yolov3.errors import InputError
from keras_yolov3.files.output import Output
from keras_yolov3.geometry.resize import Size
from keras_yolov3.progress import progress

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
)


def read_video(path: Path, is_camera: bool) -> Iterator[tuple[np.ndarray, int, float]]:
    """Each frame, with its number and the frames a second. A camera's path is its number."""
    # By absolute path, so that FFmpeg cannot take a file's name for a protocol.
    capture = cv2.VideoCapture(int(path.name) if is_camera else str(path.absolute()))
    try:
        fps, count = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        for number in progress(itertools.count(), path.name, total=max(count, 0) or None):
            ok, pixels = capture.read()
            if not ok:
                break
            yield cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), number, fps
    finally:
        capture.release()
    if not number:
        raise InputError(f"{'Camera ' if is_camera else ''}{path} cannot be read as video.")
    if number < 0.9 * count:  # the count is only an estimate in some containers
        log.warning("%s ends after %d of its %d frames. Is it cut off?", path, number, count)


@contextmanager
def write_video(
    output: Output, path: Path, fps: float, size: Size
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a frame. The file appears once all are in it."""
    with output.file(path) as draft:
        name, count = str(draft.absolute()), 0
        video = cv2.VideoWriter(
            name, cv2.VideoWriter.fourcc(*"mp4v"), fps if fps > 0 else 30, size[::-1]
        )

        def add_frame(pixels: np.ndarray) -> None:
            nonlocal count
            video.write(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
            count += 1

        try:
            yield add_frame
        finally:
            video.release()
        # OpenCV reports no failure to write, so the file is asked.
        if cv2.VideoCapture(name).get(cv2.CAP_PROP_FRAME_COUNT) < count:
            raise OSError(f"Could not write {path}. Is the disk full?")
