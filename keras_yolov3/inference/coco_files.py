"""Detections in COCO's two formats: results to be scored, and a dataset to be corrected."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.darknet.presets import COCO_NAMES
from keras_yolov3.datasets.finding.prelabelled import COCO_FILE
from keras_yolov3.files.output import Output
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.sources import Frame, Write

RESULTS_FILE = "results.json"


def image_id(stem: str) -> int | str:
    return int(stem) if stem.isdecimal() else stem


@contextmanager
def coco_results(output: Output, class_names: Sequence[str]) -> Iterator[Write]:
    """An image's id is its stem, as a number where it is one."""
    ids = _category_ids(class_names)
    with (
        output.file(output.folder / RESULTS_FILE) as draft,
        draft.open("w") as file,
        _json_list(file) as add,
    ):

        def write(frame: Frame, found: Detections) -> None:
            for row, name, score in zip(_boxes(found, ids), found.names, found.scores, strict=True):
                named = {"category_name": name, "score": round(float(score), 5)}
                add({"image_id": image_id(frame.stem)} | row | named)

        yield write


@contextmanager
def coco_dataset(output: Output, class_names: Sequence[str]) -> Iterator[Write]:
    """As CVAT and Label Studio import it. A video's frames are no files, and are left out."""
    ids, numbers, images = _category_ids(class_names), itertools.count(1), list[dict]()
    categories = [{"id": int(n), "name": name} for n, name in zip(ids, class_names, strict=True)]

    def write(frame: Frame, found: Detections) -> None:
        if not frame.source.is_video:
            (height, width), number = found.size, len(images) + 1
            name = frame.source.stem.with_name(frame.source.path.name).as_posix()
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            for row in _boxes(found, ids):
                area = round(row["bbox"][2] * row["bbox"][3], 2)
                more = {"area": area, "iscrowd": 0}
                add({"id": next(numbers), "image_id": number} | row | more)

    with output.file(output.folder / COCO_FILE) as draft, draft.open("w") as file:
        file.write('{"info": {"description": "model-labelled"}, "licenses": [],\n"annotations": ')
        with _json_list(file) as add:
            yield write
        file.write(f', "images": {json.dumps(images)},\n"categories": {json.dumps(categories)}}}\n')


@contextmanager
def _json_list(file: IO[str]) -> Iterator[Callable[[dict], object]]:
    """Yield a function that writes an item, so that the list need not be held in memory."""
    separators = itertools.chain([""], itertools.repeat(","))
    file.write("[")
    yield lambda item: file.write(f"{next(separators)}\n{json.dumps(item)}")
    file.write("\n]\n")


def _boxes(found: Detections, ids: np.ndarray) -> list[dict]:
    columns = ids[found.labels].tolist(), found.xywh.astype(float).round(2).tolist()
    return [{"category_id": category, "bbox": box} for category, box in zip(*columns, strict=True)]


def _category_ids(class_names: Sequence[str]) -> np.ndarray:
    """COCO's own ids, with their gaps, for COCO's classes. Other classes count from 1."""
    if find_classes(class_names, COCO_NAMES.read_text().splitlines()) == list(range(80)):
        return np.setdiff1d(np.arange(1, 91), [12, 26, 29, 30, 45, 66, 68, 69, 71, 83])
    return np.arange(1, len(class_names) + 1)
