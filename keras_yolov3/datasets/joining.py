"""Several datasets as one, and classes renamed, merged or dropped. No file is touched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.datasets.dataset import NO_IMAGES, Dataset, Problem, Sample, Split, Tally
from keras_yolov3.datasets.finding.names import SPLITS
from keras_yolov3.datasets.samples import repeated_rows
from keras_yolov3.datasets.splits import UNITED, copies
from keras_yolov3.errors import InputError, suggestion


def joined(
    parts: Sequence[Dataset], rename: Mapping[str, str], classes: Sequence[str] | None
) -> Dataset:
    """One dataset, whose classes are the parts' by name: renamed first, and then chosen."""
    known = [name for part in parts for name in part.class_names]
    _check_known("rename", list(rename), known)
    if blank := [old for old, new in rename.items() if not (isinstance(new, str) and new.strip())]:
        raise InputError(f"Expected a new name for the class {blank[0]!r}.")
    renamed = [_renamed(part.class_names, rename) for part in parts]
    names: list[str] = []
    for own in renamed:
        places = find_classes(own, names)
        names += dict.fromkeys(n for n, at in zip(own, places, strict=True) if at is None)
    tables = [find_classes(own, names) for own in renamed]
    if classes is not None:
        classes = [classes] if isinstance(classes, str) else classes
        _check_known("keep", classes, names)
        if not (chosen := list(dict.fromkeys(find_classes(classes, names)))):
            raise InputError("Expected the names of one or more classes, or None for all.")
        new = {old: at for at, old in enumerate(chosen)}
        names = [names[old] for old in chosen if old is not None]
        tables = [[new.get(old) for old in table] for table in tables]
    parts = [_relabelled(*pair, tuple(names)) for pair in zip(parts, tables, strict=True)]
    return parts[0] if len(parts) == 1 else _together(parts, tables)


def _check_known(verb: str, asked: Sequence[str], names: Sequence[str]) -> None:
    for name in asked:
        if find_classes([name], names) == [None]:
            hint = suggestion(name, dict.fromkeys(names))
            raise InputError(f"The data has no class {name!r} to {verb}. {hint}")


def _renamed(names: Sequence[str], rename: Mapping[str, str]) -> list[str]:
    places = zip(find_classes(list(rename), names), rename.values(), strict=True)
    new = {at: name.strip() for at, name in places}
    staying = [name for at, name in enumerate(names) if at not in new]
    for at, name in new.items():  # `dog=cat` joins a class that is spelled `Cat`
        (twin,) = find_classes([name], staying)
        new[at] = name if twin is None else staying[twin]
    return [new.get(at, name) for at, name in enumerate(names)]


def _relabelled(part: Dataset, table: Sequence[int | None], names: tuple[str, ...]) -> Dataset:
    splits = {name: split.renumbered(table, names) for name, split in part.splits.items()}
    kept = [label for label in table if label is not None]
    if len(set(kept)) < len(kept):  # a box that had two of the merged classes now has one twice
        splits = {name: replace(s, samples=list(map(_once, s))) for name, s in splits.items()}
    return replace(part, class_names=names, splits=splits)


def _once(sample: Sample) -> Sample:
    return sample.only(~repeated_rows(np.column_stack([sample.labels, sample.crowd, sample.boxes])))


def _together(parts: Sequence[Dataset], tables: Sequence[Sequence[int | None]]) -> Dataset:
    """A photo that is in several parts is kept once, with the last part's boxes of each class."""
    problems = [problem for part in parts for problem in part.problems]
    sides = [[sample for name in part for sample in part[name]] for part in parts]
    merged: dict[Sample, Sample] = {}
    for group in [] if any(problem.kind == NO_IMAGES for problem in problems) else copies(sides):
        whole = group[0][1]
        for side, sample in group[1:]:
            whole = whole.only(~np.isin(whole.labels, [t for t in tables[side] if t is not None]))
            whole = whole.with_boxes_of(sample)
        merged |= {sample: whole for _, sample in group}
        message = f"it is also {group[-1][1].image}"
        problems.append(Problem("repeated image", str(whole.image), None, message, UNITED))

    names, splits = parts[0].class_names, {}
    for name in SPLITS:
        if own := [part[name] for part in parts if name in part]:
            samples = dict.fromkeys(merged.get(sample, sample) for split in own for sample in split)
            left_out = tuple(image for split in own for image in split.left_out)
            splits[name] = Split(name, names, list(samples), left_out)
    files = {
        kind: Tally(*map(sum, zip(*(p.files[kind] for p in parts if p.files), strict=True)))
        for kind in {kind: None for part in parts for kind in part.files}
    }
    return Dataset(
        "+".join(dict.fromkeys(part.format for part in parts)),
        names,
        splits,
        tuple(problems),
        tuple(folder for part in parts for folder in part.folders),
        tuple(
            f"Dataset {n}: {choice}" for n, part in enumerate(parts, 1) for choice in part.choices
        ),
        files,
    )
