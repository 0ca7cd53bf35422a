"""The part of a compressed run's report that sets accuracy against time."""

from importlib.resources import files

import jinja2
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from keras_yolov3.compression.search import Search
from keras_yolov3.training.report import figure_url


def steps_section(search: Search) -> str:
    template = files(__package__).joinpath("steps.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined)
    return page.render(search=search, plot=figure_url(_plot(search)))


def _plot(search: Search) -> Figure:
    figure = Figure((7, 3.6), layout="constrained")
    axes, chosen = figure.subplots(), search.steps[search.chosen]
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
    axes.set(xscale="log", xlabel="milliseconds an image", ylabel="validation AP")
    axes.margins(0.1, 0.25)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return figure
