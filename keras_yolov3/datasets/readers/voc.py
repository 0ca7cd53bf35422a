"""Pascal VOC: one XML file an image. Corners are taken as written, with no shift of one pixel."""

from pathlib import Path

from keras_yolov3.datasets.annotations import CORNERS, Annotations, Entry, Row, rotated, stated_size
from keras_yolov3.datasets.finding.class_lists import note_listed_classes
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.readers.documents import Element, line_of, parse_xml
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import MAX_LABEL_BYTES, opens_with


def find(source: Source) -> list[Path]:
    """All XML files if one is VOC's, so that the damaged ones are reported."""
    files = source.select([".xml"])
    return files if any(opens_with(file, rb"<(\w+:)?annotation\b") for file in files) else []


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    note_listed_classes(source, notes)
    for file in files:
        try:
            root = parse_xml(file, MAX_LABEL_BYTES)
            if root.tag != "annotation":
                raise InputError(f"{file} starts with <{root.tag}>, not Pascal VOC's <annotation>.")
        except InputError as error:
            notes.bad_label_file(file, error)
            continue
        size = stated_size(root.findtext("size/height"), root.findtext("size/width"))
        written = root.findtext("filename", "").strip() or file.stem
        entry = notes.add(Entry(file, written, size, own=True))
        for parent in root, *root.iterchildren("objects"):
            for item in parent.iterchildren("object"):  # Not `iter`: its parts are no objects.
                _read_object(item, entry, notes)


def _read_object(item: Element, entry: Entry, notes: Annotations) -> None:
    fields = {child.tag: child for child in item}

    def text(tag: str) -> str:
        return (fields[tag].text or "").strip() if tag in fields else ""

    if "bndbox" not in fields:
        notes.bad_box(entry, line_of(item), f"the {text('name')!r} object has no <bndbox>")
        return
    box = {corner.tag: corner.text or "" for corner in fields["bndbox"]}
    attributes = {a.findtext("name"): a.findtext("value", "") for a in fields.get("attributes", ())}
    texts = [*(box.get(corner, "") for corner in CORNERS), attributes.get("rotation") or "0"]
    if numbers := notes.numbers(entry, line := line_of(item), texts):
        difficult = text("difficult").lower() in ("1", "true")
        corners = rotated(numbers[:4], numbers[4])  # CVAT's, in degrees
        entry.rows.append(Row(text("name"), *corners, line, difficult=difficult))
