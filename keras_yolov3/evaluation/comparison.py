"""Several models on one split, side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

from keras_yolov3.evaluation.metrics import Metrics, table

_ROWS = {"AP": "ap", "AP50": "ap50", "AP75": "ap75"}
_ROWS |= {f"AP, {size} objects": f"ap_{size}" for size in ("small", "medium", "large")}
_ROWS |= {"Precision": "precision", "Recall": "recall_at_score", "F1": "f1"}


@dataclass(frozen=True, kw_only=True)
class ComparedMetrics(Metrics):
    model: str
    megabytes: float | None
    """Of its files, if it has any."""
    milliseconds: float
    """For one image at the input's size, on this machine."""


class Comparison(list[ComparedMetrics]):
    """Each model's metrics, in the order given. It prints as a table."""

    def rows(self) -> Iterator[list[str]]:
        def row(title: str, values: list[float | None], layout: str = ".3f") -> list[str]:
            return [title, *("-" if value is None else f"{value:{layout}}" for value in values)]

        yield from (row(title, [vars(m)[key] for m in self]) for title, key in _ROWS.items())
        yield row("Score threshold", [m.score for m in self], "g")
        yield row("Megabytes", [m.megabytes for m in self], ".1f")
        yield row("Milliseconds", [m.milliseconds for m in self], ".1f")
        for name in dict.fromkeys(name for m in self for name in m.per_class):
            yield row(f"AP of {name}", [m.per_class.get(name, {}).get("ap") for m in self])

    def __str__(self) -> str:
        caveats = [f"{m.model}: {line}" for m in self for line in m.caveats]
        return "\n".join([table([["", *(m.model for m in self)], *self.rows()]), *caveats])


def page_names(count: int) -> list[str]:
    """That of the comparison, and then those of the models' own reports."""
    return ["report.html", *(f"report-{number + 1}.html" for number in range(count))]
