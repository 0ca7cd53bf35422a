"""Splits by lists of names, such as `ImageSets/Main/val.txt`, for one label file an image."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

from keras_yolov3.datasets.annotations import LEFT_OUT, Annotations, Entry
from keras_yolov3.datasets.finding.names import (
    SPLITS,
    is_plain_split,
    is_trainval,
    name_key,
    split_word,
    telling,
)
from keras_yolov3.datasets.finding.source import Source, below, enclosing, files_in, is_image
from keras_yolov3.files.text import read_lines

_CLASS_LIST_ROW = re.compile(r".+\s(-1|0|1)")
"""The devkit has a list for each class too, with whether each image shows it."""


def apply_lists(source: Source, notes: Annotations) -> None:
    """Move entries to the splits that the lists nearest above their files give them."""
    top = [source.root, *enclosing(source.root)][-1]

    @cache
    def lists_over(folder: Path) -> tuple[Path, ...]:
        found = _lists_in(folder, notes.label_files)
        return tuple(found) if found or top not in folder.parents else lists_over(folder.parent)

    scopes: dict[tuple[Path, ...], list[Entry]] = defaultdict(list)
    for entry in notes.entries:
        scopes[lists_over(entry.file.parent) if entry.own else ()].append(entry)
    notes.entries = [
        entry
        for lists, entries in scopes.items()
        for entry in (_listed(lists, entries, source, notes) if lists else entries)
    ]


def _lists_in(folder: Path, label_files: set[Path]) -> list[Path]:
    def texts(place: Path) -> list[Path]:
        return [f for f in files_in(place) if f.suffix.lower() == ".txt" and f not in label_files]

    if lists := texts(folder / "ImageSets" / "Main") or texts(folder / "ImageSets"):
        return lists
    named = {file: split for file in texts(folder) if (split := split_word(file.stem))}
    in_company = {"train"} < {*named.values()}  # as `autosplit_train` and `autosplit_val` are
    return [file for file in named if in_company or is_plain_split(file.stem)]


def _turn(file: Path) -> tuple[bool, int]:
    """`trainval`, or a list such as CVAT's `default`, adds to train what no other list has."""
    split = split_word(file.stem)
    return is_trainval(file.stem) or not split, SPLITS.index(split or "train")


def _listed(
    lists: tuple[Path, ...], entries: list[Entry], source: Source, notes: Annotations
) -> list[Entry]:
    index = _Index(entries, lists[0].parent)
    chosen: dict[tuple[Entry, str], None] = {}
    has_train = any(split_word(file.stem) == "train" for file in lists)
    by_class = []
    for file in sorted(lists, key=_turn):
        lines, split = read_lines(file), split_word(file.stem)
        if "_" in file.stem and all(_CLASS_LIST_ROW.fullmatch(text) for _, text in lines):
            by_class.append(file)
            continue
        taken, only_adds = {entry for entry, _ in chosen}, _turn(file)[0]
        # KITTI's test list repeats the names in `training/`, and means their namesakes.
        foreign = set() if only_adds else {e for e in taken if e.split not in (None, split)}
        found = [(n, text, None if (e := index.find(text)) in foreign else e) for n, text in lines]
        if (has_train and not split) or not any(entry for *_, entry in found):
            flaw = "it names none of the labelled images" if split else "its name tells no split"
            notes.report("unused file", file, None, flaw, "list left out")
            continue
        before = len(chosen)
        for line, text, entry in found:
            if not entry:
                message = f"{text!r} does not name one label file"
                notes.report("missing labels", file, line, message, LEFT_OUT)
            elif not (only_adds and entry in taken):
                chosen[entry, split or "train"] = None
        count = len(chosen) - before
        outcome = f"puts {count:,} images in {split or 'train'}" if count else "adds no others"
        notes.choices.append(f"{source.shown(file)} {outcome}.")
    for file in [] if chosen else by_class:
        notes.report("unused file", file, None, "it is a list for one class", "list left out")

    listed, splits = {entry for entry, _ in chosen}, {split for _, split in chosen}
    for entry in (entry for entry in entries if entry not in listed):
        if "train" not in splits or entry.split not in {*splits, None}:
            chosen[entry, entry.split or ""] = None  # the lists say nothing of its split
        else:
            message = f"no list in {lists[0].parent} names it"
            notes.report("unused file", entry.file, None, message, LEFT_OUT)
            notes.explained |= {entry.file, entry.image}
    return [replace(entry, split=split or None) for entry, split in chosen]


class _Index:
    """Entries by the stems of their files, and by the folders too where stems repeat."""

    def __init__(self, entries: list[Entry], top: Path) -> None:
        self._entries: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in entries:
            folders, stem = telling(below(top, entry.file.parent)), name_key(entry.file.stem)
            self._entries["/", *folders, stem].append(entry)
            self._entries["*", stem].append(entry)

    def find(self, line: str) -> Entry | None:
        if line.lower().endswith(".xml"):  # PaddleDetection's lists have the image, then the XML
            line = line.split()[-1][: -len(".xml")]
        path = PureWindowsPath(line)
        folders, stem = telling(path.parent.parts), path.stem if is_image(line) else path.name
        keys = [("/", *folders[start:], name_key(stem)) for start in range(len(folders) or 1)]
        found = next(filter(None, map(self._entries.get, [*keys, ("*", name_key(stem))])), [])
        if len(found) == 2:
            found = [entry for entry in found if entry.file.stem == stem]
        return found[0] if len(found) == 1 else None
