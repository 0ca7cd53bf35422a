"""A run's report: one HTML file that needs nothing else."""

import base64
import io
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from keras_yolov3.architecture.spec import KEEP_SCORE
from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.evaluation.coco import Metrics, coco_metrics
from keras_yolov3.evaluation.evaluate import detect_split
from keras_yolov3.evaluation.mistakes import THRESHOLDS, Mistakes, find_mistakes
from keras_yolov3.files.images import encode_photo, read_resized
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.detector import Detector
from keras_yolov3.inference.drawing import draw_boxes
from keras_yolov3.model import YOLOv3
from keras_yolov3.training.checkpoint import Checkpoint, History, Progress
from keras_yolov3.training.run_folder import RunFolder

_WORST_PICTURES = 6
_MATRIX_CLASSES = 30
_PICTURE_SIZE = 560, 560


def write_report(
    path: Path, title: str, model: YOLOv3, val: Split, run: RunFolder, section: str = ""
) -> Metrics:
    """With what `run` holds of how the model was trained, and a further `section` of HTML."""
    split, detections = detect_split(Detector(model, KEEP_SCORE), val.relabelled(model.class_names))
    metrics = coco_metrics(split, detections, model.spec.max_detections)
    progress = Checkpoint.read(run.checkpoint) if run.checkpoint.exists() else None
    recipe = run.recipe.read_text("utf-8") if progress else ""
    page = report_page(title, split, detections, metrics, progress, recipe, section)
    path.write_text(page, "utf-8", errors="replace")
    return metrics


def report_page(
    title: str,
    split: Split,
    detections: list[Detections],
    metrics: Metrics,
    progress: Progress | None,
    recipe: str,
    section: str = "",
) -> str:
    mistakes = find_mistakes(split, detections)
    objects = mistakes.confusion.sum(axis=1)
    shown = [*np.sort(np.argsort(-objects[:-1], kind="stable")[:_MATRIX_CLASSES]), -1]
    names = [*split.class_names, "nothing"]
    worst = [i for i in np.argsort(-mistakes.per_image)[:_WORST_PICTURES] if mistakes.per_image[i]]

    template = files(__package__).joinpath("report.html").read_text("utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        title=title,
        split=split,
        metrics=metrics,
        threshold=mistakes.threshold,
        progress=progress,
        section=section,
        curves=progress and _curves(progress.history, mistakes),
        classes=zip(names, objects, mistakes.precision, mistakes.recall, strict=False),
        matrix=[(names[i], mistakes.confusion[i, shown].tolist()) for i in shown],
        worst=[
            (
                split[i].name,
                mistakes.per_image[i],
                _pictures(split[i], detections[i], mistakes.threshold),
            )
            for i in worst
        ],
        recipe=recipe,
    )


def _curves(history: History, mistakes: Mistakes) -> str:
    figure = Figure((12, 3.3), layout="constrained")
    loss, accuracy, f1 = figure.subplots(1, 3)
    epochs = [row["epoch"] for row in history]
    for term in "box", "objectness", "class":
        loss.plot(epochs, [row[f"{term}_loss"] for row in history], ".-", label=term)
    for key, label in ("val_ap50", "AP50"), ("val_ap", "AP"):
        accuracy.plot(epochs, [row[key] for row in history], ".-", label=label)
    f1.plot(THRESHOLDS, mistakes.f1)
    f1.axvline(mistakes.threshold, color="grey", linestyle=":", label=f"best: {mistakes.threshold}")
    loss.set(title="Training loss", xlabel="epoch", ylim=(0, None))
    accuracy.set(title="Validation accuracy", xlabel="epoch", ylim=(0, 1.02))
    f1.set(title="F1", xlabel="score threshold", xlim=(0, 1), ylim=(0, 1.02))
    for axes in loss, accuracy:
        axes.locator_params("x", integer=True, min_n_ticks=1)
    return figure_url(figure)


def figure_url(figure: Figure) -> str:
    for axes in figure.axes:
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file := io.BytesIO(), format="png", dpi=130)
    return _data_url("png", file.getvalue())


def _pictures(sample: Sample, found: Detections, threshold: float) -> list[str]:
    """The photo with its labels, and with its detections."""
    pixels, placement = read_resized(sample.photo, _PICTURE_SIZE, "letterbox")
    scale, found = placement.inner[1] / placement.photo[1], found[found.scores > threshold]
    names = [found.class_names[label] for label in sample.labels]
    drawn = (
        draw_boxes(pixels, sample.boxes * scale, sample.labels, names),
        draw_boxes(pixels, found.boxes * scale, found.labels, found.names, found.scores),
    )
    return [_data_url("jpeg", encode_photo(picture)) for picture in drawn]


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
