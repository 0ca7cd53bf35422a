"""Average precision as COCO defines it, and its losses as TIDE divides them, by hotcoco."""

from collections.abc import Sequence
from dataclasses import replace

import hotcoco
import numpy as np

from keras_yolov3.architecture.spec import MAX_DETECTIONS
from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.geometry.overlap import to_xywh
from keras_yolov3.inference.detections import Detections

_OUT_OF_RANGE = 1e12
"""COCO ignores an object whose area is in none of its ranges, and whatever matches it."""
_RESAMPLES, _MOST_RESAMPLED = 100, 400
_ERROR_KINDS = {"Cls": "class", "Loc": "box", "Both": "both"}
_ERROR_KINDS |= {"Dupe": "repeat", "Bkg": "background", "Miss": "miss"}


class CocoEvaluation:
    """Of one `Detections` for each sample. Both must number the classes alike."""

    def __init__(
        self, split: Split, detections: Sequence[Detections], max_detections: int = MAX_DETECTIONS
    ) -> None:
        self.split, self.detections, self.max_detections = split, detections, max_detections
        truth = _ground_truth(split)
        rows = [
            np.column_stack([np.full(len(found), image), found.xywh, found.scores, found.labels])
            for image, found in zip(range(1, len(split) + 1), detections, strict=True)
        ]
        self._coco = coco = hotcoco.COCOeval(truth, truth.loadRes(np.concatenate(rows)), "bbox")
        params = coco.params
        params.maxDets = [max(max_detections, MAX_DETECTIONS)]
        coco.params = params
        coco.evaluate()
        coco.accumulate()
        result = coco.eval or {}
        self.precision = np.asarray(result["precision"])[..., 0]
        """`[IoU, recall, class, area]`, or −1 where there is no object. Area 0 is any."""
        self.recall = np.asarray(result["recall"])[..., 0]
        """`[IoU, class, area]`, likewise."""

    def errors(self) -> dict[str, tuple[int, float]]:
        """Each kind of error's count, and the AP50 that mending it alone would add."""
        found = self._coco.tide_errors()
        return {
            kind: (found["counts"][key], found["delta_ap"][key])
            for key, kind in _ERROR_KINDS.items()
        }

    def margins(self) -> tuple[float, float]:
        """Half the width of the 95% intervals of AP and of AP50, by resampling the photos.

        Of a large split fewer are drawn, and the spread is scaled to the whole. hotcoco's own
        bootstrap gives narrower intervals than this.
        """
        rng, total = np.random.default_rng(0), len(self.split)
        drawn, figures = min(total, _MOST_RESAMPLED), []
        for chosen in rng.integers(total, size=(_RESAMPLES, drawn)).tolist():
            split = replace(self.split, samples=[self.split[i] for i in chosen])
            other = CocoEvaluation(split, [self.detections[i] for i in chosen], self.max_detections)
            figures.append([mean(other.precision[at, ..., 0]) for at in (slice(None), 0)])
        ap, ap50 = 1.96 * np.nanstd(np.array(figures, float), axis=0) * np.sqrt(drawn / total)
        return float(ap), float(ap50)


def mean(values: np.ndarray) -> float | None:
    """Over those that were measured."""
    return float(values[values >= 0].mean()) if (values >= 0).any() else None


def _ground_truth(split: Split) -> hotcoco.COCO:
    objects = [row for image, sample in enumerate(split, 1) for row in _objects(image, sample)]
    return hotcoco.COCO(
        {
            "images": [
                {"id": image, "height": sample.size[0], "width": sample.size[1]}
                for image, sample in enumerate(split, 1)
            ],
            "categories": [{"id": i, "name": name} for i, name in enumerate(split.class_names)],
            "annotations": [row | {"id": number} for number, row in enumerate(objects, 1)],
        }
    )


def _objects(image: int, sample: Sample) -> list[dict]:
    boxes = to_xywh(sample.boxes)
    areas = boxes[:, 2] * boxes[:, 3] if sample.areas is None else sample.areas
    columns = boxes, sample.labels, np.where(sample.difficult, _OUT_OF_RANGE, areas), sample.crowd
    return [
        {"image_id": image, "bbox": box, "category_id": label, "area": area, "iscrowd": int(crowd)}
        for box, label, area, crowd in zip(*(column.tolist() for column in columns), strict=True)
    ]
