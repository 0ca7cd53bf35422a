"""Splits by the names of folders and index files. Only a name in a split's place counts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from keras_yolov3.architecture.class_names import spelling_key
from keras_yolov3.datasets.annotations import Annotations
from keras_yolov3.datasets.finding.names import (
    SPLITS,
    is_bare_split,
    is_plain_split,
    is_trainval,
    split_word,
)
from keras_yolov3.datasets.finding.source import Source, below, enclosing
from keras_yolov3.errors import listed


def name_splits(source: Source, notes: Annotations, classes: Collection[str]) -> None:
    """Give entries that have no split that of their label file, where its path tells one."""
    files = {entry.file: entry.own for entry in notes.entries if not entry.split}
    folders = folder_splits(source.root, {file.parent for file in files}, classes)
    splits = {file: folders[file.parent] for file in files}
    _note(folders, source, notes)

    indexes, words = [file for file, own in files.items() if not own], defaultdict(set)
    for file in indexes:
        words[file.parent].add(split_word(file.stem))
    for file in indexes:
        if split_word(file.stem) and (not splits[file] or len(words[file.parent] - {None}) > 1):
            splits[file] = split_word(file.stem)
            _note({file: splits[file]}, source, notes)
    if any(splits[file] == "train" for file in indexes):
        # An unnamed index beside train's is a master copy, or a split under a name of its own.
        for file in indexes:
            if not splits[file] and spelling_key(file.stem) not in classes:
                notes.report("unused file", file, None, "its name tells no split", "file left out")
                notes.explained.add(file)
        notes.entries = [entry for entry in notes.entries if entry.file not in notes.explained]

    own = filter(is_bare_split, (path.name for path in [source.root, *enclosing(source.root)[:-1]]))
    whole = split_word(next(own, ""))
    for entry in notes.entries:
        entry.split = entry.split or splits[entry.file] or whole


def splits_by_photos(source: Source, notes: Annotations, classes: Collection[str]) -> None:
    """For labels that tell no split, of photos that may be sorted into some."""
    homes = {e: e.image.parent for e in notes.entries if isinstance(e.image, Path)}
    folders = folder_splits(source.root, set(homes.values()), classes)
    if len(set(folders.values())) > 1:
        _note(folders, source, notes)
        for entry, home in homes.items():
            entry.split = folders[home]


def drop_trainval_repeats(source: Source, notes: Annotations) -> None:
    """An index such as `trainval.json` adds to `train` only what no other has."""
    if not (
        unions := {f for f in {e.file for e in notes.entries if not e.own} if is_trainval(f.stem)}
    ):
        return
    others = [entry for entry in notes.entries if entry.file not in unions]
    taken = {entry.image for entry in others} | {entry.reference for entry in others}
    notes.entries = [
        e for e in notes.entries if e.file not in unions or (e.image or e.reference) not in taken
    ]
    notes.explained |= unions
    notes.choices += [f"{source.shown(file)} adds only what no other index has." for file in unions]


def _note(places: Mapping[Path, str | None], source: Source, notes: Annotations) -> None:
    for split in SPLITS:
        if own := sorted(source.shown(path) for path in places if places[path] == split):
            notes.choices.append(f"{split} is {listed(own, 3)}, by name.")


def folder_splits(
    top: Path, folders: Iterable[Path], classes: Collection[str]
) -> dict[Path, str | None]:
    """The split of each folder under `top`. `classes` are class names, as `spelling_key` has them.

    The outermost name counts, so `val/train` is a class of `val`, unless `train` and `val` stand
    side by side further in.
    """
    paths = {folder: below(top, folder) for folder in folders}
    siblings: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for parts in paths.values():
        for depth, name in enumerate(parts):
            siblings[parts[:depth]].add(name)
    levels = {place: _splits_among(names, classes) for place, names in siblings.items()}
    certain = {place for place, level in levels.items() if {"train", "val"} <= {*level.values()}}

    def split_of(parts: tuple[str, ...]) -> str | None:
        split = None
        for depth, name in enumerate(parts):
            if not split or parts[:depth] in certain:
                split = levels[parts[:depth]].get(name, split)
        return split

    return {folder: split_of(parts) for folder, parts in paths.items()}


def _splits_among(names: set[str], classes: Collection[str]) -> dict[str, str]:
    """Those of some folders side by side that are splits, and not classes or subjects."""
    named = {name: split for name in names if (split := split_word(name))}
    plain = set(filter(is_plain_split, named))
    not_classes = {name for name in named if spelling_key(name) not in classes}
    if plain == names:
        return named
    # `blood test` and `WIDER_val` are told apart by their company.
    splits = {named[name] for name in plain | not_classes}
    if {"train", "val"} <= splits or (len(splits) > 1 and len(named) == len(names)):
        return {name: named[name] for name in plain | not_classes}
    if any(named[name] != "train" for name in plain & not_classes):
        return {name: named[name] for name in plain}
    return {}
