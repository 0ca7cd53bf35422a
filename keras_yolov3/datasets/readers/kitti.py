"""Text with the class's name first, a file for each image: KITTI's, or `name x1 y1 x2 y2`."""

import re
from pathlib import Path

from keras_yolov3.datasets.annotations import Annotations, Entry, Row, around
from keras_yolov3.datasets.finding.class_lists import note_listed_classes
from keras_yolov3.datasets.finding.source import Source, is_image
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import MAX_LABEL_BYTES, opens_with, read_lines

_NUMBER = r"[-+]?\d[\d.,]*(?:e[-+]?\d+)?"
_NAME = rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?+\s*\d*+[a-z_\x80-\xff][^:,\r\n]{0,120}?"
_FIRST_ROW = _NAME + rb"([ \t]+%b){4}( difficult)?[ \t]*(\r|$)" % _NUMBER.encode()
_KITTI_NUMBERS = (14, 15)
"""Truncation, occlusion and an angle; the corners; seven for 3D; and perhaps a score."""
_IGNORE = "dontcare"


def find(source: Source) -> list[Path]:
    texts = source.select([".txt"])
    return [file for file in texts if opens_with(file, _FIRST_ROW) and not _lists_images(file)]


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    note_listed_classes(source, notes)
    folders, entries = {file.parent for file in files}, []
    stems = {photo.stem for photo in source.photos}
    beside = (file for file in source.select([".txt"]) if file.parent in folders)
    for file in sorted(
        {*files, *(f for f in beside if f.stem in stems or opens_with(f, rb"\A\W*\Z"))}
    ):
        try:
            lines = read_lines(file, MAX_LABEL_BYTES)
        except InputError as error:
            notes.bad_label_file(file, error)
            continue
        entries.append(entry := notes.add(Entry(file, file.stem, own=True)))
        for line, text in lines:
            _read_row(text, line, entry, notes)
    _settle_columns(entries, notes)


def _read_row(text: str, line: int, entry: Entry, notes: Annotations) -> None:
    words = text.split()
    words, difficult = (words[:-1], True) if words[-1] == "difficult" else (words, False)
    count = [*(not re.fullmatch(_NUMBER, word) for word in words[:0:-1]), True].index(True)
    # A name may end in a number, as in `class 1`, but hardly in a fraction, which is a score.
    count = count if count in _KITTI_NUMBERS or (count == 5 and "." in words[-5]) else min(count, 4)
    if count < 4:
        return notes.bad_box(entry, line, f"expected a name and a box, got {text[:80]!r}")
    name, numbers = " ".join(words[:-count]), words[-count:]
    if found := notes.numbers(entry, line, numbers[3:7] if count > 5 else numbers[-4:]):
        crowd, (x1, y1, x2, y2) = name.lower() == _IGNORE, found
        entry.rows.append(Row("" if crowd else name, x1, y1, x2, y2, line, crowd, difficult))
    return None


def _settle_columns(entries: list[Entry], notes: Annotations) -> None:
    """The same rows are also written with a size in place of the second corner, or as YOLO's."""
    rows = [row for entry in entries for row in entry.rows]
    fractions = all(max(row[1:5]) <= 1 for row in rows)
    inside_out = sum(row.x2 < row.x1 or row.y2 < row.y1 for row in rows)
    if inside_out <= max(1, len(rows) / 10) and not fractions:
        return
    meaning = "centre and size, in fractions" if fractions else "left, top, width and height"
    notes.choices.append(f"Boxes are read as {meaning}, since they cannot be corners in pixels.")
    for entry in entries:
        entry.fractions = fractions
        for at, (name, x, y, w, h, *rest) in enumerate(entry.rows):
            corners = around(x, y, w, h) if fractions else (x, y, x + w, y + h)
            entry.rows[at] = Row._make([name, *corners, *rest])


def _lists_images(file: Path) -> bool:
    """Such rows are an index of images, with the class somewhere else."""
    with file.open("rb") as opened:
        return any(map(is_image, opened.read(256).decode(errors="replace").split()))
