"""LabelMe, and AnyLabeling after it: one JSON file an image, which may hold the image too."""

import math
from dataclasses import dataclass
from pathlib import Path

import msgspec

from keras_yolov3.datasets.annotations import Annotations, Entry, Row, around, bounds, stated_size
from keras_yolov3.datasets.finding.class_lists import note_listed_classes
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.readers.documents import parse_json
from keras_yolov3.errors import InputError

_NO_AREA = ("point", "points", "line", "linestrip")
_IGNORE, _BACKGROUND = "__ignore__", "_background_"


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    difficult: bool = False


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_height: float | None = None
    image_width: float | None = None
    image_data: msgspec.Raw = msgspec.Raw(b"")


class _Picture(msgspec.Struct, rename="camel"):
    image_data: bytes


@dataclass(frozen=True)
class _Inside:
    file: Path

    @property
    def length(self) -> int:
        return len(self.read_bytes())

    def read_bytes(self) -> bytes:
        return parse_json(self.file, _Picture, "LabelMe").image_data

    def __str__(self) -> str:
        return str(self.file)


def find(source: Source) -> list[Path]:
    return source.select([".json"], rb'"shapes"\s*:\s*\[|"image(Data|Path)"\s*:')


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    note_listed_classes(source, notes)
    notes.class_names = [name for name in notes.class_names if name not in (_IGNORE, _BACKGROUND)]
    for file in files:
        try:
            content = parse_json(file, _File, "LabelMe")
        except InputError as error:
            notes.bad_label_file(file, error)
            continue
        size = stated_size(content.image_height, content.image_width)
        entry = notes.add(Entry(file, content.image_path or file.stem, size, own=True))
        entry.embedded = _Inside(file) if len(content.image_data) > len("null") else None
        objects: dict[tuple, list[tuple[float, float]]] = {}
        for number, shape in enumerate(content.shapes):
            if shape.shape_type in _NO_AREA:
                notes.no_box(entry, None, shape.label, shape.shape_type)
            elif shape.label != _BACKGROUND:
                # The parts of an object that something covers share a group.
                which = (number,) if shape.group_id is None else shape.group_id
                objects.setdefault((shape.label.strip(), shape.difficult, which), []).extend(
                    _outline(shape)
                )
        for (name, difficult, _), points in objects.items():
            corners = bounds((x for x, _ in points), (y for _, y in points))
            crowd = name == _IGNORE
            entry.rows.append(Row("" if crowd else name, *corners, None, crowd, difficult))


def _outline(shape: _Shape) -> list[tuple[float, float]]:
    if shape.shape_type == "circle" and len(shape.points) == 2:  # its centre, and a point on it
        diameter = 2 * math.dist(*shape.points)
        x1, y1, x2, y2 = around(*shape.points[0], diameter, diameter)
        return [(x1, y1), (x2, y2)]
    return shape.points
