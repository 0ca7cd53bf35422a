"""A dataset's counts and problems, for people and for programs."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from keras_yolov3.datasets.dataset import Dataset, Split


def class_counts(split: Split) -> list[int]:
    """The number of boxes in each class."""
    labels = np.concatenate([sample.labels for sample in split])
    return np.bincount(labels, minlength=len(split.class_names)).tolist()


def as_json(dataset: Dataset) -> dict[str, Any]:
    splits = {
        name: {
            "images": len(split),
            "boxes": split.box_count,
            "per_class": dict(zip(dataset.class_names, class_counts(split), strict=True)),
        }
        for name, split in dataset.splits.items()
    }
    return {
        "format": dataset.format,
        "class_names": list(dataset.class_names),
        "splits": splits,
        "problems": [asdict(problem) for problem in dataset.problems],
    }


def as_text(dataset: Dataset, most: int = 20) -> str:
    """A table of counts, then up to `most` problems of each kind."""
    splits = dataset.splits.values()
    rows = [
        ("images", [len(split) for split in splits]),
        ("  with no box", [sum(not len(sample.labels) for sample in split) for split in splits]),
        ("boxes", [split.box_count for split in splits]),
    ]
    per_class = zip(dataset.class_names, *map(class_counts, splits), strict=True)
    rows += [(f"  {name}", counts) for name, *counts in per_class]
    width = max(len(title) for title, _ in rows)
    lines = [f"Format: {dataset.format}. Classes: {len(dataset.class_names)}.", ""]
    lines.append(" " * width + "".join(f"{name:>10}" for name in [*dataset, "all"]))
    for title, counts in rows:
        lines.append(title.ljust(width) + "".join(f"{n:>10,}" for n in [*counts, sum(counts)]))

    kinds = defaultdict(list)
    for problem in dataset.problems:
        kinds[problem.kind].append(problem)
    for kind, problems in kinds.items():
        lines += ["", f"{kind.capitalize()} ({len(problems):,})"]
        lines += [f"  {problem}" for problem in problems[:most]]
        if len(problems) > most:
            lines.append(f"  and {len(problems) - most:,} more, which --json lists")
    return "\n".join(lines if kinds else [*lines, "", "No problems found."])
