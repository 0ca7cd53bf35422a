"""keras-yolo3's lines: `path x1,y1,x2,y2,class ...`, one for each image."""

import re
from pathlib import Path

from keras_yolov3.datasets.readers.annotations import Annotations, Entry
from keras_yolov3.datasets.readers.class_lists import class_name, numbered_classes
from keras_yolov3.datasets.readers.source import Source
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import read_lines

_FIRST_BOX = re.compile(r"\s(?=[-+\d.]+,[-+\d.]+,)")
"""Where the path ends, since it may hold spaces itself."""


def find(source: Source) -> list[Path]:
    return source.select([".txt"], rb"[a-z]\s([-\d.]{1,32},){4}\d")


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    classes = numbered_classes(source)
    notes.class_names += classes.values()
    for file, split in source.by_split(files, notes):
        for line, text in read_lines(file):
            path, *rest = map(str.strip, _FIRST_BOX.split(text, maxsplit=1))
            entry = Entry(file, split, path, source.find_image(path, file), [], line=line)
            for box in "".join(rest).split():
                *corners, number = box.split(",")
                try:
                    entry.rows += notes.parsed(class_name(number, classes), corners, file, line)
                except InputError as error:
                    notes.bad_box(file, line, f"{error} in {box!r}")
            notes.entries.append(entry)
