"""The TF Object Detection API's CSV: `filename,width,height,class,xmin,ymin,xmax,ymax`."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from keras_yolov3.datasets.readers.annotations import CORNERS, Annotations, Entry, stated_size
from keras_yolov3.datasets.readers.class_lists import listed_classes
from keras_yolov3.datasets.readers.source import Source
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import read_text

_NEEDED = ("filename", "class", *CORNERS)


def find(source: Source) -> list[Path]:
    return source.select([".csv", ".tsv"], rb"x\0?m\0?i\0?n")  # UTF-16 too, to say what is wrong


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    notes.class_names += listed_classes(source)
    for file, split in source.by_split(files, notes):
        entries: dict[str, Entry] = {}
        for line, cells in _rows(file, notes):
            if (name := cells["filename"]) not in entries:
                size = stated_size(cells.get("height"), cells.get("width"))
                image = source.find_image(name, file)
                entries[name] = Entry(file, split, name, image, [], size, line)
            corners = [cells[corner] for corner in CORNERS]
            if cells["class"] or any(corners):  # A row with neither names a background image.
                entries[name].rows += notes.parsed(cells["class"], corners, file, line)
        notes.entries += entries.values()


def _rows(file: Path, notes: Annotations) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, by column name, each after its line number."""
    text = read_text(file)
    try:
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
            headers = ([cell.strip().lower() for cell in row] for row in reader)
            if header := next((row for row in headers if set(_NEEDED) <= set(row)), None):
                break
        else:
            raise InputError(f"{file} has no header with the columns {', '.join(_NEEDED)}.")
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                message = f"expected {len(header)} cells, got {len(cells)}"
                notes.bad_box(file, reader.line_num, message)
            elif any(cells):
                yield reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        raise InputError(f"{file} is not CSV at line {reader.line_num}: {error}.") from None
