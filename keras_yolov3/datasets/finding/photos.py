"""The photo that each entry means."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from keras_yolov3.datasets.annotations import LEFT_OUT, Annotations, Entry
from keras_yolov3.datasets.finding.names import name_key
from keras_yolov3.datasets.finding.photo_pool import Origin, PhotoPool, stems
from keras_yolov3.datasets.finding.source import Source, is_image, listing, normal
from keras_yolov3.errors import InputError


class _Match(NamedTuple):
    strength: tuple
    """Of two entries that find one photo, only the one with the better evidence keeps it."""
    photos: list[Path]
    """More than one is a tie."""


def find_photos(source: Source, notes: Annotations, classes: set[str]) -> None:
    """Set each entry's `image`: from the folder that it names, or else by a search."""
    groups: dict[Origin, list[Entry]] = defaultdict(list)
    for key, entries in _by_origin(notes.entries).items():
        groups[Origin(*key)] = entries
    finder = _Finder(source, groups, classes)
    matches = finder.matches(attempt=0)
    if any(_name(e, 0) != _name(e, 1) for e in notes.entries if e not in matches):
        matches = finder.matches(attempt=1) | matches

    strongest: dict[Path, tuple] = {}
    for strength, photos in matches.values():
        if len(photos) == 1:
            strongest[photos[0]] = max(strength, strongest.get(photos[0], ()))
    for entry in notes.entries:
        strength, photos = matches.get(entry) or ((), [])
        photos = [photo for photo in photos if strength >= strongest.get(photo, ())]
        if len(photos) > 1:
            _report_tie(entry, photos, notes)
        else:
            entry.image = photos[0] if photos else entry.embedded


def _by_origin(entries: Sequence[Entry]) -> dict[tuple, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        written = entry.reference.strip().replace("\\", "/").rpartition("/")[0]
        place = entry.file.parent if entry.own else entry.file
        groups[place, entry.own, written, entry.split, entry.home].append(entry)
    return groups


def _name(entry: Entry, attempt: int) -> str:
    """The name to look for first, or second."""
    written = entry.reference.strip().replace("\\", "/").rpartition("/")[2]
    if not entry.own:
        return unquote(written) if attempt else written  # VoTT and Label Studio write URLs
    # Files get renamed in pairs, so a label file's own name is surer than the one inside it.
    suffix = f".{written.rpartition('.')[2]}" if is_image(written) else ""
    return written if attempt else entry.file.stem + ("" if is_image(entry.file.stem) else suffix)


class _Finder:
    def __init__(
        self, source: Source, groups: dict[Origin, list[Entry]], classes: set[str]
    ) -> None:
        self.source, self.groups, self.classes = source, groups, classes
        self.photos_in = cache(_photos_in)
        self._pool: PhotoPool | None = None

    def matches(self, attempt: int) -> dict[Entry, _Match]:
        names = {o: [_name(entry, attempt) for entry in group] for o, group in self.groups.items()}
        found: dict[Entry, _Match] = {}
        searched: dict[Origin, Path | None] = {}
        for origin, entries in self.groups.items():
            if folder := self._named_folder(origin, names[origin]):
                for entry, name in zip(entries, names[origin], strict=True):
                    if photos := self._in_folder(folder, name):
                        found[entry] = _closest(name, photos, attempt, (True,))
            if not folder or not (origin.names_folder or all(map(found.get, entries))):
                searched[origin] = folder

        wanted = Counter(stems(name)[0] for group in names.values() for name in group)
        pools = (PhotoPool(*lot, self.groups, self.classes) for lot in self.source.photo_pools())
        for pool in ([self._pool] if self._pool else pools) if searched else []:
            for origin, within in searched.items():
                results = pool.search(origin, names[origin], wanted)
                for entry, name, (likeness, hits) in zip(
                    self.groups[origin], names[origin], results, strict=True
                ):
                    hits = [hit for hit in hits if not within or hit.is_relative_to(within)]
                    if hits and entry not in found:
                        place = (False, likeness if origin.own else ())
                        found[entry] = _closest(name, hits, attempt, place)
            if found:  # photos close by are the dataset's only if it has none of its own
                self._pool = pool
                break
        return found

    def _named_folder(self, origin: Origin, names: list[str]) -> Path | None:
        """The folder that the annotation leads to, if the photos are there or should be."""
        folders = list(self._places(origin))
        holding = (f for f in folders if any(self._in_folder(f, name) for name in names))
        should_hold = origin.written and not origin.own and os.path.isdir(folders[0])  # noqa: PTH112
        return next(holding, folders[0] if should_hold and self.source.photos else None)

    def _places(self, origin: Origin) -> Iterator[Path]:
        source, written = self.source, Path(origin.written)
        beside = origin.place if origin.own else origin.place.parent
        bases = [source.images] if source.images else [origin.home or beside]
        if written.is_absolute():
            # In a copy of a dataset, paths still lead to the original.
            if os.path.isdir(written) and not written.is_relative_to(source.root):  # noqa: PTH112
                for start in range(1, len(written.parts) + 1):
                    for base in {source.images or source.root: None, bases[0]: None}:
                        yield base.joinpath(*written.parts[start:])
            yield written
        elif not (source.images and origin.own and beside != source.root):
            yield normal(bases[0] / written)
        if origin.own and not source.images:
            yield beside

    def _in_folder(self, folder: Path, name: str) -> list[Path]:
        photos = self.photos_in(folder)
        found = [folder / photo for stem in stems(name) for photo in photos.get(stem, ())]
        return found or [folder / name] * (f"/{name}" in photos)


def _photos_in(folder: Path) -> dict[str, list[str]]:
    """File names by their stems. A file with an odd suffix is found only as `/` and its name."""
    photos = defaultdict(list)
    for name in (item.name for item in listing(folder) if item.is_file()):
        photos[name_key(name.rpartition(".")[0]) if is_image(name) else f"/{name}"].append(name)
    return photos


def _closest(name: str, photos: list[Path], attempt: int, place: tuple) -> _Match:
    def exactness(photo: Path) -> tuple[bool, ...]:
        if photo.name == name:
            return True, True, True
        same_stem = photo.stem in (name, name.rpartition(".")[0])
        return same_stem, name_key(photo.name) == name_key(name), False

    best = max(map(exactness, photos))
    closest = [photo for photo in photos if exactness(photo) == best] if photos[1:] else photos
    return _Match((-attempt, *place[:1], best, *place[1:]), closest)


def _report_tie(entry: Entry, photos: list[Path], notes: Annotations) -> None:
    if other := next((photo for photo in photos if photo.parent != photos[0].parent), None):
        raise InputError(
            f"{entry.file} names the image {entry.reference!r}, which may be {photos[0]} or "
            f"{other}. Pass --images with the right folder."
        )
    entry.flawed = True
    notes.explained.update(photos)
    message = f"it may label {' or '.join(photo.name for photo in photos)}"
    notes.report("ambiguous image", entry.file, entry.line, message, f"each {LEFT_OUT}")
