"""What `detect` is pointed at: images, folders, globs, video files and cameras."""

import glob
import itertools
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from keras_yolov3.errors import InputError
from keras_yolov3.images import SUFFIXES, Photo
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.tiling import detect_tiled
from keras_yolov3.progress import progress

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
)


@dataclass(frozen=True)
class Source:
    path: Path
    """A file, or a camera's number."""
    stem: Path
    """Where its results go under the output folder, without a suffix. No other source shares it."""
    is_camera: bool = False

    @property
    def is_video(self) -> bool:
        return self.is_camera or self.path.suffix.lower() in VIDEO_SUFFIXES


@dataclass(frozen=True)
class Frame:
    """An image, or one frame of a video."""

    source: Source
    photo: Photo
    number: int | None = None
    fps: float = 0.0

    def __str__(self) -> str:
        return f"{self.source.path}" + ("" if self.number is None else f" frame {self.number}")


Result = tuple[Frame, Detections | InputError]


def find_sources(names: Sequence[str], skip: Path | None = None) -> list[Source]:
    """The files that the names stand for, in order. Folders are searched, but `skip` is not."""
    cameras = {name for name in names if name.isdecimal() and not Path(name).exists()}
    paths = [
        path for name in names for path in ([Path(name)] if name in cameras else _files(name, skip))
    ]
    # Results keep the folders that tell their sources apart.
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100, as links must stay
    root = os.path.commonpath([path.parent for path in absolute])
    sources, taken = [], set()
    for path, full in zip(paths, absolute, strict=True):
        plain = full.relative_to(root).with_suffix("")
        numbered = (plain.with_name(f"{plain.name}-{n}") for n in itertools.count(2))
        stem = next(s for s in itertools.chain([plain], numbered) if str(s).casefold() not in taken)
        taken.add(str(stem).casefold())
        sources.append(Source(path, stem, str(path) in cameras))
    return sources


def detect_in(
    sources: Sequence[Source], detector: Detector, tile: int | None = None
) -> Iterator[Result]:
    """Every image and frame in order, with its detections or the reason that it has none."""
    for is_video, group in itertools.groupby(sources, lambda source: source.is_video):
        if not is_video:
            frames = [Frame(source, source.path) for source in group]
            yield from progress(_detect(frames, detector, tile), "Detecting", total=len(frames))
            continue
        for source in group:
            try:
                yield from _detect(
                    _video_frames(source), detector, tile, ahead=not source.is_camera
                )
            except InputError as error:
                yield Frame(source, source.path), error


def _files(name: str, skip: Path | None) -> list[Path]:
    if Path(name).is_file():
        return [Path(name)]
    matches = [name] if Path(name).is_dir() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"There is no file or folder at {name}.")
    found = []
    for match in map(Path, matches):
        outputs = (
            skip.resolve() if skip and not match.resolve().is_relative_to(skip.resolve()) else None
        )
        for path in sorted(match.rglob("*")) if match.is_dir() else [match]:
            hidden = any(
                part.startswith(".") for part in (path.name, *path.relative_to(match).parts)
            )
            ours = outputs and path.resolve().is_relative_to(outputs)
            if path.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES and not (
                hidden or ours or path.is_dir()
            ):
                found.append(path)
    if not found:
        raise InputError(f"There is no image or video in {name}.")
    return list(dict.fromkeys(found))


def _detect(
    frames: Iterable[Frame], detector: Detector, tile: int | None, ahead: bool = True
) -> Iterator[Result]:
    if tile is None and ahead:
        waiting: deque[Frame] = deque()
        photos = (waiting.append(frame) or frame.photo for frame in frames)  # type: ignore[func-returns-value]
        for found in detector.try_each(photos):
            yield waiting.popleft(), found
        return
    for frame in frames:
        try:
            yield (
                frame,
                detector(frame.photo)
                if tile is None
                else detect_tiled(detector, frame.photo, tile),
            )
        except InputError as error:
            yield frame, error


def _video_frames(source: Source) -> Iterator[Frame]:
    # By absolute path, so that FFmpeg cannot take a file's name for a protocol.
    capture = cv2.VideoCapture(
        int(source.path.name) if source.is_camera else str(source.path.absolute())
    )
    try:
        fps, count = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        for number in progress(itertools.count(), source.path.name, total=max(count, 0) or None):
            ok, pixels = capture.read()
            if not ok:
                break
            yield Frame(source, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), number, fps)
    finally:
        capture.release()
    if not number:
        what = f"Camera {source.path}" if source.is_camera else source.path
        raise InputError(f"{what} cannot be read as video.")
    if number < 0.9 * count:  # the count is only an estimate in some containers
        log.warning("%s ends after %d of its %d frames. Is it cut off?", source.path, number, count)
