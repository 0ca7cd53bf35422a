"""A run's report: that of any model, with how it was trained."""

from pathlib import Path
from typing import Any

from keras_yolov3.evaluation.report import write_report
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.pages.rendering import Charts
from keras_yolov3.training.checkpoint import Checkpoint, History
from keras_yolov3.training.run_folder import RunFolder


def write_run_report(
    path: Path,
    title: str,
    scoring: Scoring,
    run: RunFolder,
    template: str = "training/report.html",
    **more: Any,
) -> None:
    progress = Checkpoint.read(run.checkpoint) if run.checkpoint.exists() else None
    recipe = run.recipe.read_text("utf-8") if progress else ""
    curves = progress and _curves(progress.history)
    write_report(
        path, title, scoring, template, progress=progress, recipe=recipe, curves=curves, **more
    )


def _curves(history: History) -> Charts:
    charts, epochs = Charts(), [row["epoch"] for row in history]
    losses = {term: f"{term}_loss" for term in ("box", "objectness", "class")}
    aps = {"AP50": "val_ap50", "AP": "val_ap"}
    for title, keys, top in ("Training loss", losses, None), ("Validation accuracy", aps, 1.02):
        with charts.add(title, xlabel="epoch", ylim=(0, top)) as axes:
            for label, key in keys.items():
                axes.plot(epochs, [row[key] for row in history], ".-", label=label)
            axes.locator_params("x", integer=True, min_n_ticks=1)
    return charts
