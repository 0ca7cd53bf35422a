"""Apple's Create ML: a JSON list of images, whose boxes are a centre and a size in pixels."""

from pathlib import Path

import msgspec

from keras_yolov3.datasets.annotations import Annotations, Entry, Row, around
from keras_yolov3.datasets.finding.class_lists import note_listed_classes
from keras_yolov3.datasets.finding.names import name_key
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.readers.documents import parse_json


class _Box(msgspec.Struct):
    x: float
    y: float
    width: float
    height: float


class _Object(msgspec.Struct):
    label: str
    coordinates: _Box


class _Image(msgspec.Struct):
    """Apple's documents spell both keys in two ways."""

    image: str = ""
    imagefilename: str = ""
    annotations: list[_Object] = []
    annotation: list[_Object] = []


def find(source: Source) -> list[Path]:
    start = rb'\A\W*\[\s*\{\s*"(image|imagefilename|annotations?|verified)"'
    return source.select([".json"], start + rb'(?s:.*?)("coordinates"\s*:\s*\{|\[\s*\])')


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    note_listed_classes(source, notes)
    for file in files:
        images = parse_json(file, list[_Image], "Create ML")
        for image in images:
            name = image.image or image.imagefilename
            own = len(images) == 1 and name_key(Path(name).stem) == name_key(file.stem)  # labelImg
            rows = [
                Row(item.label.strip(), *around(*msgspec.structs.astuple(item.coordinates)))
                for item in image.annotations + image.annotation
            ]
            notes.add(Entry(file, name, rows=rows, own=own))
