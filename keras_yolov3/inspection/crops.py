"""Suspect labels as a page of crops to go through."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_yolov3.files.images import read_photo
from keras_yolov3.inspection.suspects import Suspect
from keras_yolov3.pages.pictures import Mark, Picture, picture
from keras_yolov3.pages.rendering import write_page

_TITLES = {"class": "Wrong classes", "missing": "Missing labels", "box": "Loose boxes"}
_MOST_CROPS = 60
"""Of each kind, so that a common one does not hide the others."""
_SIDE = 320
_CONTEXT = 1.8


def write_crops(path: Path, suspects: Sequence[Suspect]) -> None:
    sections = [
        (title, len(own), [(suspect, _crop(suspect)) for suspect in own[:_MOST_CROPS]])
        for kind, title in _TITLES.items()
        if (own := [suspect for suspect in suspects if suspect.kind == kind])
    ]
    write_page(path, "inspection/crops.html", title="Suspect labels", sections=sections)


def _crop(suspect: Suspect) -> Picture:
    """A square about the label and the detection, as far as the photo has room for one."""
    sample, boxes = suspect.sample, np.array([suspect.box, suspect.detected_box])
    low, high, photo = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0), sample.size[::-1]
    sides = np.minimum(max(_CONTEXT * (high - low).max(), _SIDE / 4), photo)
    corner = ((low + high - sides) / 2).clip(0, photo - sides)
    marks = [Mark(box, "plain") for box in sample.boxes] + [Mark(boxes[1], "detected")]
    marks += [Mark(boxes[0], "labelled")] * (suspect.kind != "missing")
    window = np.concatenate([corner, np.minimum(corner + sides, photo)])
    return picture(read_photo(sample.photo), marks, _SIDE, window)
