"""keras-yolo3's lines: `path x1,y1,x2,y2,class ...`, one for each image."""

import re
from pathlib import Path

from keras_yolov3.datasets.annotations import Annotations, Entry, Row
from keras_yolov3.datasets.finding.class_lists import ClassLists
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import read_lines

_FIRST_BOX = re.compile(r"\s(?=[-+\d.]+,[-+\d.]+,)")
"""Where the path ends, since it may hold spaces itself."""


def find(source: Source) -> list[Path]:
    return source.select([".txt"], rb"[a-z]\s([-\d.]{1,32},){4}\d")


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    lists = ClassLists(source)
    for file in files:
        classes = lists.for_folder(file.parent)
        for line, text in read_lines(file):
            path, *rest = map(str.strip, _FIRST_BOX.split(text, maxsplit=1))
            entry = notes.add(Entry(file, path, line=line))
            for box in "".join(rest).split():
                *corners, number = box.split(",")
                try:
                    x1, y1, x2, y2 = map(float, corners)
                    entry.rows.append(Row(classes.name(number), x1, y1, x2, y2, line))
                except ValueError as error:
                    flaw = error if isinstance(error, InputError) else "expected x1,y1,x2,y2,class"
                    notes.bad_box(entry, line, f"{flaw} in {box!r}")
    lists.record(notes)
