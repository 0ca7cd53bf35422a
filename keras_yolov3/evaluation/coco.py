"""COCO's metrics, computed by hotcoco."""

from collections.abc import Sequence
from dataclasses import dataclass

import hotcoco
import numpy as np

from keras_yolov3.architecture.spec import KEEP_SCORE, MAX_DETECTIONS
from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.errors import InputError, listed
from keras_yolov3.geometry.overlap import to_xywh
from keras_yolov3.inference.detections import Detections

_OUT_OF_RANGE = 1e12
"""COCO ignores an object whose area is in none of its ranges, and whatever matches it."""


@dataclass(frozen=True)
class Metrics:
    """Fractions from 0 to 1. A figure is None where there is no object to measure it on."""

    ap: float
    """Average precision over IoU thresholds from 0.5 to 0.95."""
    ap50: float
    ap75: float
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None
    recall: float
    """Over the same thresholds."""
    per_class: dict[str, dict[str, float]]
    """`ap`, `ap50` and `ap75` of each class that has objects."""
    images: int
    """How many were scored."""
    left_out: tuple[str, ...]
    """The split's images that were not, because they are missing or flawed."""
    min_score: float = KEEP_SCORE
    """No detection at or under this score was counted. A higher one lowers AP."""
    only_in_data: tuple[str, ...] = ()
    only_in_model: tuple[str, ...] = ()
    """The classes that are not scored, because the other side has none of that name."""

    def __str__(self) -> str:
        rows: list[tuple] = [(name, *figures.values()) for name, figures in self.per_class.items()]
        rows.append(("all classes", self.ap, self.ap50, self.ap75))
        width = max(len(row[0]) for row in rows)
        lines = [
            f"{name:{width}}  {ap:.3f}  {ap50:.3f}  {ap75:.3f}" for name, ap, ap50, ap75 in rows
        ]
        if self.min_score > KEEP_SCORE:
            lines.append(
                f"Only scores over {self.min_score:g} were counted, which lowers AP. "
                f"The usual threshold is {KEEP_SCORE}."
            )
        for side, names in ("model", self.only_in_data), ("data", self.only_in_model):
            if names:
                lines.append(f"Not scored, because the {side} lacks them: {listed(names)}.")
        if self.left_out:
            lines.append(
                f"{len(self.left_out)} of {self.images + len(self.left_out)} images could not be "
                f"read, and are not scored: {listed(self.left_out, 5)}."
            )
        return "\n".join([f"{'':{width}}     AP   AP50   AP75", *lines])


def coco_metrics(
    split: Split, detections: Sequence[Detections], max_detections: int = MAX_DETECTIONS
) -> Metrics:
    """Score one `Detections` for each sample. Both must number the classes alike."""
    precision, recall = _evaluated(split, detections, max_detections)

    def mean(values: np.ndarray) -> float | None:
        return float(values[values >= 0].mean()) if (values >= 0).any() else None

    def summary(curves: np.ndarray) -> dict:
        return {"ap": mean(curves), "ap50": mean(curves[0]), "ap75": mean(curves[5])}

    overall, small, medium, large = np.moveaxis(precision, -1, 0)
    if mean(overall) is None:
        raise InputError(f"The {split.name} split has no objects to measure accuracy on.")
    classes = {name: summary(overall[:, :, label]) for label, name in enumerate(split.class_names)}
    return Metrics(
        **summary(overall),
        ap_small=mean(small),
        ap_medium=mean(medium),
        ap_large=mean(large),
        recall=mean(recall[..., 0]) or 0.0,
        images=len(split),
        left_out=split.left_out,
        per_class={name: figures for name, figures in classes.items() if figures["ap"] is not None},
    )


def _evaluated(
    split: Split, detections: Sequence[Detections], max_detections: int
) -> tuple[np.ndarray, np.ndarray]:
    """Precision `[IoU, recall, class, area]` and recall `[IoU, class, area]`; −1 for no objects."""
    objects = [row for image, sample in enumerate(split, 1) for row in _objects(image, sample)]
    truth = hotcoco.COCO(
        {
            "images": [
                {"id": image, "height": sample.size[0], "width": sample.size[1]}
                for image, sample in enumerate(split, 1)
            ],
            "categories": [{"id": i, "name": name} for i, name in enumerate(split.class_names)],
            "annotations": [row | {"id": number} for number, row in enumerate(objects, 1)],
        }
    )
    rows = [
        np.column_stack([np.full(len(found), image), found.xywh, found.scores, found.labels])
        for image, found in zip(range(1, len(split) + 1), detections, strict=True)
    ]
    evaluation = hotcoco.COCOeval(truth, truth.loadRes(np.concatenate(rows)), "bbox")
    params = evaluation.params
    params.maxDets = [max(max_detections, MAX_DETECTIONS)]
    evaluation.params = params
    evaluation.evaluate()
    evaluation.accumulate()
    result = evaluation.eval or {}
    return np.asarray(result["precision"])[..., 0], np.asarray(result["recall"])[..., 0]


def _objects(image: int, sample: Sample) -> list[dict]:
    boxes = to_xywh(sample.boxes)
    areas = boxes[:, 2] * boxes[:, 3] if sample.areas is None else sample.areas
    columns = boxes, sample.labels, np.where(sample.difficult, _OUT_OF_RANGE, areas), sample.crowd
    return [
        {"image_id": image, "bbox": box, "category_id": label, "area": area, "iscrowd": int(crowd)}
        for box, label, area, crowd in zip(*(column.tolist() for column in columns), strict=True)
    ]
