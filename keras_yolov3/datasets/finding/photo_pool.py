"""Searching for photos by name, when they are not where their annotation says."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from keras_yolov3.datasets.finding.named_splits import folder_splits
from keras_yolov3.datasets.finding.names import is_for_images, name_key, telling
from keras_yolov3.datasets.finding.source import below, by_folder, is_image


@dataclass(frozen=True)
class Origin:
    """What some entries have in common that tells where their photos are."""

    place: Path
    """The index file, or the folder of label files that each have one image."""
    own: bool
    written: str
    """The folder in their references."""
    split: str | None
    home: Path | None

    @property
    def names_folder(self) -> bool:
        """If not, it is an index of bare names, whose photos may be in any number of folders."""
        return self.own or bool(self.written)


def stems(name: str) -> list[str]:
    """The keys that a written name may be under. It may lack its suffix, or have another."""
    key = name_key(name)
    return [key.rpartition(".")[0], key] if is_image(key) else [key]


class PhotoPool:
    """The photos under one folder.

    Photos and labels are matched by the folder names that occur on both sides, so that
    `photos/day 2/1.jpg` goes with `boxes/day 2/1.xml`. Those names and the stem make one key, and
    so the time does not grow with the number of namesakes.
    """

    def __init__(
        self, top: Path, photos: Sequence[Path], origins: Collection[Origin], classes: set[str]
    ) -> None:
        folders = by_folder(photos)
        self._parts = {folder: below(top, folder) for folder in folders}
        self._splits = folder_splits(top, folders, classes)
        self._splits_with_folders = set(self._splits.values())
        self._places = {
            o: below(top, o.place if o.own else o.place.with_suffix("")) for o in origins
        }

        told = {origin: self._told(origin) for origin in origins}
        counts = Counter(name for names in told.values() for name in set(names))
        distinct = {name for name, count in counts.items() if count < len(told)}
        self._shared = distinct & {n for parts in self._parts.values() for n in telling(parts)}
        self._innermost = {
            origin: next((name for name in reversed(names) if name in distinct), None)
            for origin, names in told.items()
        }
        self._is_mirrored = not self._shared.isdisjoint(self._innermost.values())

        self._by_key: dict[tuple, list[tuple[Path, Path]]] = defaultdict(list)
        self._by_stem: dict[str, list[tuple[Path, Path]]] = defaultdict(list)
        for folder, members in folders.items():
            key = self._key(telling(self._parts[folder]))
            for photo in members:
                stem = name_key(photo.stem)
                self._by_key[key, stem].append((folder, photo))
                self._by_stem[stem].append((folder, photo))

    def search(
        self, origin: Origin, names: Sequence[str], wanted: Counter[str]
    ) -> list[tuple[tuple, list[Path]]]:
        """For each name, the photos in the likeliest folders, after how likely those are.

        `wanted` counts the dataset's entries for each stem.
        """
        own = self._innermost[origin]
        if self._is_mirrored and origin.names_folder and own and own not in self._shared:
            return [((), [])] * len(names)  # the others have their folders, and its is missing
        written = telling(PureWindowsPath(origin.written).parts)
        keys = [self._key(self._told(origin)), *filter(None, [self._key(written)])]
        likeness: dict[Path, tuple] = {}
        results = []
        for name in names:
            found = [
                pair
                for stem in stems(name)
                for pair in next(filter(None, (self._by_key.get((k, stem)) for k in keys)), [])
                if self._is_in_split(pair[0], origin, written)
            ] or self._only_one(stems(name)[0], origin, wanted)
            for folder, _ in found:
                if folder not in likeness:
                    likeness[folder] = self._likeness(folder, origin)
            best = max((likeness[folder] for folder, _ in found), default=())
            results.append((best, [photo for folder, photo in found if likeness[folder] == best]))
        # Where the photos of one folder are, a namesake in a less likely one is another photo.
        least = max(likeness.values(), default=()) if origin.names_folder else ()
        return [(best, found if best >= least else []) for best, found in results]

    def _told(self, origin: Origin) -> tuple[str, ...]:
        return telling([*self._places[origin], *PureWindowsPath(origin.written).parts])

    def _key(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name in self._shared)

    def _is_in_split(self, folder: Path, origin: Origin, written: tuple[str, ...]) -> bool:
        if split := self._splits[folder]:
            return origin.split in (None, split) or split in written
        return not origin.split or origin.split not in self._splits_with_folders

    def _only_one(self, stem: str, origin: Origin, wanted: Counter[str]) -> list[tuple[Path, Path]]:
        """One photo of a name, and one label: as when `val.json` was drawn from `train/`."""
        found = self._by_stem.get(stem, [])
        if origin.names_folder or len(found) != 1 or wanted[stem] > 1:
            return []
        home = self._key(telling(self._places[origin][:-1]))
        if not {*home} <= {*telling(self._parts[found[0][0]])}:
            return []  # the index is in a folder with photos of its own, and this is another's
        elsewhere = origin.split and origin.split in self._splits_with_folders
        return [] if elsewhere and self._splits[found[0][0]] != origin.split else found

    def _likeness(self, folder: Path, origin: Origin) -> tuple:
        parts, own = self._parts[folder], {*self._places[origin], *origin.written.split("/")}
        return (
            len({*telling(parts)} & {*self._told(origin)}),
            len({*parts} & own),
            any(map(is_for_images, parts)),
        )
