"""What `detect` is pointed at: images, folders, globs, video files and cameras."""

import glob
import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from keras_yolov3.errors import InputError
from keras_yolov3.files.images import SUFFIXES, Photo
from keras_yolov3.files.ledger import Ledger
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.tiling import detect_tiled
from keras_yolov3.inference.video import VIDEO_SUFFIXES, read_video
from keras_yolov3.progress import progress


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

    @property
    def stem(self) -> str:
        """Where its labels go under the output folder, without a suffix."""
        stem = self.source.stem.as_posix()
        return stem if self.number is None else f"{stem}_frames/{self.number:06}"

    def __str__(self) -> str:
        return f"{self.source.path}" + ("" if self.number is None else f" frame {self.number}")


Result = tuple[Frame, Detections | InputError]
Write = Callable[[Frame, Detections], None]


def find_sources(names: Sequence[str], out: Path | None = None) -> list[Source]:
    """The files that the names stand for, in order. Folders are searched.

    What we have written into the folder `out` is passed over, unless it is asked for by name.
    """
    ledger = Ledger(out.resolve()) if out else None
    cameras = {name for name in names if name.isdecimal() and not Path(name).exists()}
    paths = [
        path
        for name in names
        for path in ([Path(name)] if name in cameras else _files(name, ledger))
    ]
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100, as links must stay
    sources, taken = [], set()
    for path, parts in zip(paths, telling_parts(absolute), strict=True):
        plain = Path(*parts).with_suffix("")
        numbered = (plain.with_name(f"{plain.name}-{n}") for n in itertools.count(2))
        stem = next(s for s in itertools.chain([plain], numbered) if str(s).casefold() not in taken)
        taken.add(str(stem).casefold())
        sources.append(Source(path, stem, str(path) in cameras))
    return sources


def telling_parts(paths: Sequence[PurePath]) -> list[tuple[str, ...]]:
    """Absolute paths without the folders that they share. A drive counts as a folder."""
    parts = [(*filter(None, re.split(r"[\\/:]", path.drive)), *path.parts[1:]) for path in paths]
    levels = zip(*(path[:-1] for path in parts), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return [path[shared:] for path in parts]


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
            video = (Frame(source, *frame) for frame in read_video(source.path, source.is_camera))
            try:
                yield from _detect(video, detector, tile, ahead=not source.is_camera)
            except InputError as error:
                yield Frame(source, source.path), error


def _files(name: str, ledger: Ledger | None) -> list[Path]:
    if Path(name).is_file():
        return [Path(name)]
    matches = [name] if Path(name).is_dir() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"There is no file or folder at {name}.")
    found = []
    for match in map(Path, matches):
        for path in sorted(match.rglob("*")) if match.is_dir() else [match]:
            hidden = any(
                part.startswith(".") for part in (path.name, *path.relative_to(match).parts)
            )
            if path.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES and not (
                hidden or path.is_dir() or _is_result(path, match, ledger)
            ):
                found.append(path)
    if not found:
        raise InputError(f"There is no image or video in {name}.")
    return list(dict.fromkeys(found))


def _is_result(path: Path, searched: Path, ledger: Ledger | None) -> bool:
    if ledger is None or searched.resolve().is_relative_to(ledger.folder):
        return False
    return path.resolve().is_relative_to(ledger.folder) and ledger.vouches_for(path.resolve())


def _detect(
    frames: Iterable[Frame], detector: Detector, tile: int | None, ahead: bool = True
) -> Iterator[Result]:
    if tile is None and ahead:
        return _decoding_ahead(frames, detector)
    return ((frame, _one(frame.photo, detector, tile)) for frame in frames)


def _decoding_ahead(frames: Iterable[Frame], detector: Detector) -> Iterator[Result]:
    waiting: deque[Frame] = deque()  # `itertools.tee` would hold on to dozens of a video's frames

    def photos() -> Iterator[Photo]:
        for frame in frames:
            waiting.append(frame)
            yield frame.photo

    return ((waiting.popleft(), found) for found in detector.try_each(photos()))


def _one(photo: Photo, detector: Detector, tile: int | None) -> Detections | InputError:
    try:
        return detector(photo) if tile is None else detect_tiled(detector, photo, tile)
    except InputError as error:
        return error
