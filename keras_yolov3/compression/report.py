"""A compressed run's report: that of a run, with accuracy set against time."""

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from keras_yolov3.compression.search import Search
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.pages.rendering import Charts
from keras_yolov3.training.report import write_run_report
from keras_yolov3.training.run_folder import RunFolder


def write_search_report(run: RunFolder, title: str, scoring: Scoring, search: Search) -> None:
    with (plot := Charts()).add("Validation AP by time", xlabel="milliseconds an image") as axes:
        _plot(axes, search)
    template = "compression/report.html"
    write_run_report(run.report, title, scoring, run, template, search=search, plot=plot)


def _plot(axes: Axes, search: Search) -> None:
    chosen = search.steps[search.chosen]
    for number, step in enumerate(search.steps):
        parent, point = search.steps[step.parent], (step.milliseconds, step.ap)
        axes.plot([parent.milliseconds, point[0]], [parent.ap, point[1]], ".-", color="C0")
        axes.annotate(
            str(number or "source"), point, (0, 8), textcoords="offset points", ha="center"
        )
    axes.plot(chosen.milliseconds, chosen.ap, "o", color="C1", label="chosen")
    if search.goal.latency:
        axes.axvline(search.goal.latency, color="grey", linestyle=":", label="latency")
    else:
        axes.axhline(search.least_ap, color="grey", linestyle=":", label="least AP")
    axes.set_xscale("log")
    axes.margins(0.1, 0.25)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
