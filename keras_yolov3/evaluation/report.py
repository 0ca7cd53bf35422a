"""The page that describes one model on one split."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_yolov3.datasets.dataset import Sample
from keras_yolov3.evaluation.advice import ERRORS, advice
from keras_yolov3.evaluation.confusion import rates
from keras_yolov3.evaluation.matching import match
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.evaluation.threshold import THRESHOLDS
from keras_yolov3.files.images import read_photo
from keras_yolov3.inference.detections import Detections
from keras_yolov3.pages.pictures import Mark, Picture, picture
from keras_yolov3.pages.rendering import Charts, write_page

_WORST_PICTURES = 8
_PICTURE_SIDE = 800
_MATRIX_CLASSES = 20
_RECALLS = np.linspace(0, 1, 101)


def write_report(
    path: Path, title: str, scoring: Scoring, template: str = "evaluation/report.html", **more: Any
) -> None:
    """Another `template` extends this one, and gets `more` values."""
    metrics, confusion, names = scoring.metrics, scoring.confusion, scoring.split.class_names
    errors, margins = scoring.coco.errors(), scoring.coco.margins()
    worst = np.argsort(-confusion.per_image, kind="stable")[:_WORST_PICTURES]
    write_page(
        path,
        template,
        title=title,
        split=scoring.split,
        metrics=metrics,
        margins=margins,
        advice=list(advice(scoring, errors, margins[0])),
        errors=[(*ERRORS[kind], *figures) for kind, figures in errors.items()],
        charts=_charts(scoring),
        classes=[
            (name, confusion.counts[at, 2], scoring.coco.precision[0, :, at, 0].round(2).tolist())
            for at, name in enumerate(names)
            if name in metrics.per_class
        ],
        matrix=_matrix(confusion.matrix, names),
        worst=[
            (
                scoring.split[i].name,
                _mistakes(scoring.split[i], scoring.detections[i], metrics.score),
            )
            for i in worst
            if confusion.per_image[i]
        ],
        **more,
    )


def precision_curve(scoring: Scoring, iou: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Recall, and the average class's precision at COCO's IoU threshold of that index."""
    curves = scoring.coco.precision[iou, ..., 0]
    return _RECALLS, curves[:, curves[0] >= 0].mean(axis=1)


def _charts(scoring: Scoring) -> Charts:
    charts, square = Charts(), {"xlim": (0, 1), "ylim": (0, 1.02)}
    with charts.add("Precision by recall", xlabel="recall", **square) as axes:
        for at, iou in (0, 0.5), (5, 0.75):
            axes.plot(*precision_curve(scoring, at), label=f"IoU {iou}")
    with charts.add("Choosing a threshold", xlabel="score threshold", **square) as axes:
        counts = scoring.counts_by_threshold.sum(axis=1)
        some = counts[:, 1] > 0
        axes.plot(THRESHOLDS[some], rates(counts[some]), label=["precision", "recall", "F1"])
        axes.axvline(scoring.metrics.score, color="grey", linestyle=":", label="threshold")
    return charts


def _matrix(matrix: np.ndarray, names: tuple[str, ...]) -> list[tuple[str, list[int]]]:
    """Named rows. Of many classes, all but the most confused are counted together."""
    between = matrix[:-1, :-1] - np.diag(np.diag(matrix)[:-1])
    totals = matrix[:-1].sum(axis=1) + matrix[:, :-1].sum(axis=0)
    order = np.lexsort((-totals, -between.sum(axis=0) - between.sum(axis=1)))
    order = order[totals[order] > 0].tolist()
    groups = [(names[label], [label]) for label in sorted(order[:_MATRIX_CLASSES])]
    if others := order[_MATRIX_CLASSES:]:
        groups.append((f"{len(others)} more", others))
    groups.append(("nothing", [len(names)]))
    return [(name, [matrix[np.ix_(rows, c)].sum() for _, c in groups]) for name, rows in groups]


def _mistakes(sample: Sample, found: Detections, threshold: float) -> Picture:
    found = found[found.scores > threshold]
    objects, partners, missed, extra = match(sample, found)
    names, detected = [found.class_names[label] for label in sample.labels], found.names
    marks = [
        Mark(found.boxes[j], "plain")
        if sample.labels[i] == found.labels[j]
        else Mark(found.boxes[j], "misnamed", f"{names[i]} as {detected[j]}")
        for i, j in zip(objects, partners, strict=True)
    ]
    marks += [Mark(sample.boxes[i], "missed", names[i]) for i in missed]
    marks += [Mark(found.boxes[j], "extra", detected[j]) for j in extra]
    return picture(read_photo(sample.photo), marks, _PICTURE_SIDE)
