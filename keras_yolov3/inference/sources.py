"""What `detect` is pointed at: images, folders, globs, videos, cameras and streams."""

import glob
import itertools
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from keras_yolov3.datasets.finding.source import walk
from keras_yolov3.errors import InputError, without_secrets
from keras_yolov3.files.images import SUFFIXES, Photo
from keras_yolov3.files.ledger import Ledger
from keras_yolov3.inference.detections import Detections, spoken
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.tiling import detect_tiled
from keras_yolov3.inference.video.places import VIDEO_SUFFIXES, place_of
from keras_yolov3.progress import progress

if TYPE_CHECKING:
    from keras_yolov3.inference.video.reading import VideoFrame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    path: Path
    """A file, or else a name for the results of a camera or a stream."""
    stem: Path
    """Where its results go under the output folder, without a suffix. No other source shares it."""
    remote: int | str | None = field(default=None, repr=False)
    """A camera's number or a stream's URL."""

    @property
    def is_video(self) -> bool:
        return self.remote is not None or self.path.suffix.lower() in VIDEO_SUFFIXES

    def __str__(self) -> str:
        return str(self.path) if self.remote is None else without_secrets(str(self.remote))


@dataclass(frozen=True)
class Frame:
    """An image, or one frame of a video."""

    source: Source
    video: "VideoFrame | None" = None

    @property
    def photo(self) -> Photo:
        return self.video.pixels if self.video else self.source.path

    @property
    def stem(self) -> str:
        """Where its labels go under the output folder, without a suffix."""
        stem = self.source.stem.as_posix()
        return f"{stem}_frames/{self.video.number:06}" if self.video else stem

    def __str__(self) -> str:
        return f"{self.source}" + (f" frame {self.video.number}" if self.video else "")


Result = tuple[Frame, Detections | InputError]
Write = Callable[[Frame, Detections], None]


def find_sources(names: Sequence[str], out: Path | None = None) -> list[Source]:
    """The files that the names stand for, in order. Folders are searched.

    What we have written into the folder `out` is passed over, unless it is asked for by name.
    """
    ledger = Ledger(out.resolve()) if out else None
    places = [
        found
        for name, place in zip(names, map(place_of, names), strict=True)
        for found in (_files(name, ledger) if isinstance(place, Path) else [place])
    ]
    paths = [Path("stream" if isinstance(place, str) else str(place)) for place in places]
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100, as links must stay
    sources, taken = [], set()
    for place, path, parts in zip(places, paths, telling_parts(absolute), strict=True):
        plain = Path(*parts).with_suffix("")
        numbered = (plain.with_name(f"{plain.name}-{n}") for n in itertools.count(2))
        stem = next(s for s in itertools.chain([plain], numbered) if str(s).casefold() not in taken)
        taken.add(str(stem).casefold())
        sources.append(Source(path, stem, None if isinstance(place, Path) else place))
    return sources


def telling_parts(paths: Sequence[PurePath]) -> list[tuple[str, ...]]:
    """Absolute paths without the folders that they share. A drive counts as a folder."""
    parts = [(*filter(None, re.split(r"[\\/:]", path.drive)), *path.parts[1:]) for path in paths]
    levels = zip(*(path[:-1] for path in parts), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return [path[shared:] for path in parts]


def detect_in(
    sources: Sequence[Source],
    detector: Detector,
    tile: int | None = None,
    track: bool = False,
    line: Sequence[float] | None = None,
) -> Iterator[Result]:
    """Every image and frame in order, with its detections. An error stands for what was lost."""
    for is_video, members in itertools.groupby(sources, lambda source: source.is_video):
        group = list(members)
        if not is_video:
            paths = (source.path for source in group)
            found = detector.try_each(paths) if tile is None else _tiled(detector, paths, tile)
            shown = progress(found, "Detecting", total=len(group))
            yield from zip(map(Frame, group), shown, strict=True)
            continue
        for source in group:
            place = source.path if source.remote is None else source.remote
            try:
                with detector.video(place, track, line=line, tile=tile) as video:
                    yield from ((Frame(source, video.frame), found) for found in video)
            except InputError as error:
                yield Frame(source), error


def _files(name: str, ledger: Ledger | None) -> list[Path]:
    if Path(name).is_file():
        return [Path(name)]
    matches = [name] if Path(name).is_dir() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"There is no file or folder at {name}.")
    files = {
        path: None
        for match in map(Path, matches)
        for path in (sorted(walk(match, with_broken_links=True)) if match.is_dir() else [match])
        if not _is_result(path, match, ledger)
    }
    known = SUFFIXES | VIDEO_SUFFIXES
    found = [path for path in files if path.suffix.lower() in known and path.name[0] != "."]
    if others := Counter(path.suffix.lower() or "other" for path in files.keys() - {*found}):
        log.info("Passed over in %s, as no image or video: %s.", name, spoken(others))
    if not found:
        raise InputError(f"There is no image or video in {name}.")
    return found


def _is_result(path: Path, searched: Path, ledger: Ledger | None) -> bool:
    if ledger is None or searched.resolve().is_relative_to(ledger.folder):
        return False
    return path.resolve().is_relative_to(ledger.folder) and ledger.vouches_for(path.resolve())


def _tiled(
    detector: Detector, paths: Iterable[Path], tile: int
) -> Iterator[Detections | InputError]:
    for path in paths:
        try:
            yield detect_tiled(detector, path, tile)
        except InputError as error:
            yield error
