"""The page that sets models side by side, and leads to their own reports."""

from collections.abc import Sequence
from pathlib import Path

from keras_yolov3.evaluation.comparison import Comparison, page_names
from keras_yolov3.evaluation.report import precision_curve, write_report
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.pages.rendering import Charts, write_page


def write_comparison(folder: Path, comparison: Comparison, scorings: Sequence[Scoring]) -> None:
    (own, *pages), charts = page_names(len(comparison)), Charts()
    with charts.add("Precision by recall", xlabel="recall", xlim=(0, 1), ylim=(0, 1.02)) as axes:
        for number, scoring in enumerate(scorings, 1):
            axes.plot(*precision_curve(scoring), label=f"model {number}")
    with charts.add("AP by time", xlabel="milliseconds an image", xlim=(0, None)) as axes:
        axes.margins(0.2, 0.5)
        for number, metrics in enumerate(comparison, 1):
            axes.plot(metrics.milliseconds, metrics.ap, "o", label=f"model {number}")
    for page, metrics, scoring in zip(pages, comparison, scorings, strict=True):
        write_report(folder / page, metrics.model, scoring)
    title = f"{len(comparison)} models on {scorings[0].split.name}"
    values = {"title": title, "comparison": comparison, "pages": pages, "charts": charts}
    write_page(folder / own, "evaluation/comparison.html", **values)
