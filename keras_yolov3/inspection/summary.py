"""A dataset's counts and problems, for people and for programs."""

from collections import defaultdict
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from keras_yolov3.datasets.dataset import Dataset

if TYPE_CHECKING:
    from keras_yolov3.inspection.suspects import Suspect


def as_json(dataset: Dataset, suspects: "list[Suspect] | None" = None) -> dict[str, Any]:
    splits = {
        name: {
            "images": len(split),
            "boxes": split.box_count,
            "per_class": dict(zip(dataset.class_names, split.class_counts, strict=True)),
        }
        for name, split in dataset.splits.items()
    }
    ranked = [{k: v for k, v in vars(s).items() if k != "sample"} for s in suspects or []]
    return {
        "format": dataset.format,
        "class_names": list(dataset.class_names),
        "splits": splits,
        "problems": [asdict(problem) for problem in dataset.problems],
        "choices": list(dataset.choices),
        "files": {kind: tally._asdict() for kind, tally in dataset.files.items()},
        **({} if suspects is None else {"suspects": ranked}),
    }


def as_text(dataset: Dataset, suspects: "list[Suspect] | None" = None, most: int = 20) -> str:
    """Counts, the files, the choices, and up to `most` problems of each kind."""
    splits = dataset.splits.values()
    rows = [
        ("images", [len(split) for split in splits]),
        ("  with no box", [sum(not len(sample.labels) for sample in split) for split in splits]),
        ("boxes", [split.box_count for split in splits]),
    ]
    per_class = zip(dataset.class_names, *(split.class_counts for split in splits), strict=True)
    rows += [(f"  {name}", counts) for name, *counts in per_class]
    width = max(len(title) for title, _ in rows)
    lines = [f"Format: {dataset.format}. Classes: {len(dataset.class_names)}.", ""]
    lines.append(" " * width + "".join(f"{name:>10}" for name in [*dataset, "all"]))
    for title, counts in rows:
        lines.append(title.ljust(width) + "".join(f"{n:>10,}" for n in [*counts, sum(counts)]))

    if dataset.files:
        lines += ["", f"{'Files':8}{'seen':>10}{'used':>10}{'left out':>10}{'unmatched':>11}"]
    for kind, (used, left_out, unmatched) in dataset.files.items():
        seen = used + left_out + unmatched
        lines.append(f"  {kind:6}{seen:>10,}{used:>10,}{left_out:>10,}{unmatched:>11,}")
    if dataset.choices:
        lines += ["", "Choices", *(f"  {choice}" for choice in dataset.choices)]

    kinds = defaultdict(list)
    for problem in dataset.problems:
        kinds[problem.kind].append(str(problem))
    for suspect in suspects or []:
        where = "{:.0f}, {:.0f}".format(*suspect.box)
        kinds["suspect labels, the likeliest first"].append(
            f"{suspect.image} at {where}: {suspect}"
        )
    for kind, problems in kinds.items():
        lines += ["", f"{kind.capitalize()} ({len(problems):,})"]
        lines += [f"  {problem}" for problem in problems[:most]]
        if len(problems) > most:
            lines.append(f"  and {len(problems) - most:,} more, which --json lists")
    return "\n".join(lines if kinds else [*lines, "", "No problems found."])
