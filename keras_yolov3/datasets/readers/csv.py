"""A row for each box: the CSV files of the TF Object Detection API, VoTT, makesense.ai,
keras-retinanet and Open Images. They differ in little but their columns' names."""

import re
from itertools import islice
from pathlib import Path

from keras_yolov3.datasets.annotations import CORNERS, Annotations, Entry, Row, stated_size
from keras_yolov3.datasets.finding.class_lists import note_listed_classes
from keras_yolov3.datasets.finding.names import name_key, split_word
from keras_yolov3.datasets.finding.source import Source, is_image
from keras_yolov3.datasets.readers.tables import DELIMITERS, decimal_mark, number, table_rows
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import read_text

_SYNONYMS = {
    **dict.fromkeys(["image", "imagename", "imageid", "imagepath", "file"], "filename"),
    **dict.fromkeys(["label", "labelname", "classname"], "class"),
    **{"imagewidth": "width", "imageheight": "height", "set": "split", "subset": "split"},
}
_SIZED = ("bboxx", "bboxy", "bboxwidth", "bboxheight")
"""makesense.ai's left, top, width and height."""
_NO_HEADER = (
    ["class", *_SIZED, "filename", "width", "height"],  # makesense.ai before 2022
    ["filename", *CORNERS, "class"],  # keras-retinanet
)
_GAP = rb'"?[,;\t] ?"?'
_BOX, _IMAGE = rb"(%b-?\d[-+.\de]*){4}%b" % (_GAP, _GAP), rb"\.(jpe?g|png)"
_MARK = b"|".join([b"x_?min|bbox_x", _BOX + rb"[^,;\t\r\n]{1,255}" + _IMAGE, _IMAGE + _BOX])
_HEADER_ROWS = 20

Cells = dict[str, str]


def find(source: Source) -> list[Path]:
    return source.select([".csv", ".tsv"], _MARK)


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    note_listed_classes(source, notes)
    for file in files:
        text = read_text(file)
        delimiter, start, written = _header(file, text)
        header = [
            name if _SYNONYMS.get(name, name) in written else _SYNONYMS[name] for name in written
        ]
        table = _Table(file, header, notes)
        places = [header.index(column) for column in table.columns]
        rows = table_rows(file, text, delimiter, after=start)
        numbers = ((line, cells[at]) for line, cells in rows for at in places if at < len(cells))
        table.mark = decimal_mark(file, delimiter, numbers)
        if {"imageid", "labelname"} <= {*written}:
            table.as_open_images(source)
        for line, cells in table_rows(file, text, delimiter, after=start):
            table.add(line, cells)
        table.finish()


def _header(file: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line or 0, and the columns' names in lower-case letters."""
    for delimiter in DELIMITERS:
        for line, cells in islice(table_rows(file, text, delimiter), _HEADER_ROWS):
            names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
            known = {_SYNONYMS.get(name, name) for name in names}
            if {"filename", "class"} <= known and (known >= {*CORNERS} or known >= {*_SIZED}):
                return delimiter, line, names
            for header in _NO_HEADER:
                if len(cells) == len(header) and is_image(cells[header.index("filename")]):
                    return delimiter, 0, header
    raise InputError(
        f"{file} has no header with the columns filename, class, {', '.join(CORNERS)} in UTF-8."
    )


class _Table:
    """One file's rows, gathered by image."""

    def __init__(self, file: Path, header: list[str], notes: Annotations) -> None:
        self.file, self.header, self.notes = file, header, notes
        self.columns, self.mark = CORNERS if {*CORNERS} <= {*header} else _SIZED, "."
        self.entries: dict[tuple, Entry] = {}
        self.fractions, self.names = False, dict[str, str]()
        self.present: set[str] = set()
        self.absent: set[str] = set()

    def as_open_images(self, source: Source) -> None:
        """It gives fractions and class ids, for many more images than anybody downloads."""
        self.fractions, self.present = True, {name_key(photo.stem) for photo in source.photos}
        for file in source.tree:
            if re.fullmatch(r".*class(es|.descriptions).*\.csv", file.name):
                rows = table_rows(file, read_text(file), ",")
                self.names |= {cells[0]: cells[-1] for _, cells in rows}
                self.notes.choices.append(f"Classes are named by {source.shown(file)}.")

    def add(self, line: int, row: list[str]) -> None:
        cells = dict(zip(self.header, row + [""] * len(self.header), strict=False))
        name, texts = cells["filename"], [cells[column] for column in self.columns]
        if self.present and name_key(name) not in self.present:
            return self.absent.add(name)
        key = name, cells.get("split", "")
        if not (entry := self.entries.get(key)):
            entry = self.entries[key] = self.notes.add(Entry(self.file, name, line=line))
            entry.split = split_word(key[1])
            entry.fractions, entry.stated_size = self.fractions, self._size(cells)
        if any(row[len(self.header) :]):
            return self.notes.bad_box(
                entry, line, f"expected {len(self.header)} cells, got {len(row)}"
            )
        if not (cells["class"] or any(texts)):  # a background image
            return None
        try:
            x1, y1, x2, y2 = (number(text, self.mark) for text in texts)
        except ValueError:
            return self.notes.bad_box(entry, line, f"expected numbers for a box, got {texts}")
        x2, y2 = (x1 + x2, y1 + y2) if self.columns is _SIZED else (x2, y2)
        name = self.names.get(cells["class"], cells["class"])
        crowd = cells.get("isgroupof", "").startswith("1")
        return entry.rows.append(Row(name, x1, y1, x2, y2, line, crowd))

    def finish(self) -> None:
        if self.absent:
            message = (
                f"{len(self.absent):,} of its images were not found, such as {min(self.absent)}"
            )
            self.notes.report(
                "missing image", self.file, None, message, "left out with their boxes"
            )

    def _size(self, cells: Cells) -> tuple[int, int] | None:
        try:
            return stated_size(*(number(cells[side], self.mark) for side in ("height", "width")))
        except (KeyError, ValueError):
            return None
