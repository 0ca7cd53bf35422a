"""What is taken for what, at one score threshold."""

from collections.abc import Sequence

import numpy as np

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.evaluation.matching import match
from keras_yolov3.inference.detections import Detections


class Confusion:
    def __init__(self, split: Split, detections: Sequence[Detections], threshold: float) -> None:
        nothing = len(split.class_names)
        self.matrix = np.zeros((nothing + 1, nothing + 1), int)
        """Counts by labelled and detected class. The last of each is "nothing"."""
        self.per_image = np.zeros(len(split), int)
        """How many objects are missed, misnamed or extra in each."""
        for image, (sample, everything) in enumerate(zip(split, detections, strict=True)):
            found = everything[everything.scores > threshold]
            objects, partners, missed, extra = match(sample, found)
            labelled, detected = sample.labels[objects], found.labels[partners]
            np.add.at(self.matrix, (labelled, detected), 1)
            np.add.at(self.matrix, (sample.labels[missed], nothing), 1)
            np.add.at(self.matrix, (nothing, found.labels[extra]), 1)
            self.per_image[image] = (labelled != detected).sum() + len(missed) + len(extra)

    @property
    def counts(self) -> np.ndarray:
        """`[C, 3]`: each class's hits, detections and objects."""
        matrix = self.matrix
        return np.column_stack([np.diag(matrix), matrix.sum(axis=0), matrix.sum(axis=1)])[:-1]


def rates(counts: np.ndarray) -> np.ndarray:
    """`[..., 3]` precision, recall and F1, from `[..., 3]` hits, detections and objects."""
    hits, detections, objects = np.moveaxis(counts, -1, 0)
    totals = np.stack([detections, objects, (detections + objects) / 2], axis=-1)
    return hits[..., None] / totals.clip(min=0.5)
