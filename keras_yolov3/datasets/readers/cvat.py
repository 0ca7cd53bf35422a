"""CVAT's own XML, for images or for video: one file for a whole task or project."""

from pathlib import Path

from keras_yolov3.datasets.annotations import (
    Annotations,
    Entry,
    Row,
    around,
    bounds,
    rotated,
    stated_size,
)
from keras_yolov3.datasets.finding.names import split_word
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.readers.documents import Element, line_of, parse_xml

_NUMBERS = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "ellipse": ("cx", "cy", "rx", "ry"),
    "mask": ("left", "top", "width", "height"),
    "polygon": (),
}


def find(source: Source) -> list[Path]:
    return source.select([".xml"], rb"<annotations\b[^>]*>\s*<(version|meta|image|track)\b")


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    for file in files:
        root = parse_xml(file)
        notes.class_names += [
            label.findtext("name", "").strip()
            for label in root.iterfind("meta/*/labels/label")
            if label.findtext("type", "any") in ("any", "bbox", "rectangle", *_NUMBERS)
        ]
        for image in root.iterfind("image"):
            entry = _entry(file, image.get("name", ""), image, notes)
            entry.stated_size = stated_size(image.get("height"), image.get("width"))
            for shape in image:
                _read_shape(shape, shape.get("label", ""), entry, notes)

        frames: dict[tuple, Entry] = {}
        size = [root.findtext(f"meta//original_size/{side}") for side in ("height", "width")]
        for track in root.iterfind("track"):
            for shape in (shape for shape in track if shape.get("outside") != "1"):
                name = f"frame_{shape.get('frame', ''):0>6}"
                key = track.get("subset"), name
                if key not in frames:
                    frames[key] = _entry(file, name, track, notes)
                    frames[key].stated_size = stated_size(*size)
                _read_shape(shape, track.get("label", ""), frames[key], notes)


def _entry(file: Path, name: str, element: Element, notes: Annotations) -> Entry:
    """A project keeps each subset's images in a folder of that name."""
    subset = element.get("subset", "")
    reference = f"images/{subset}/{name}" if subset else name
    return notes.add(Entry(file, reference, line=line_of(element), split=split_word(subset)))


def _read_shape(shape: Element, name: str, entry: Entry, notes: Annotations) -> None:
    line, kind = line_of(shape), shape.tag
    if kind not in _NUMBERS:
        return None if kind == "tag" else notes.no_box(entry, line, name, kind)
    points = shape.get("points", "").replace(";", ",").split(",")
    texts = [shape.get(key, "") for key in _NUMBERS[kind]] or points
    if not (numbers := notes.numbers(entry, line, [*texts, shape.get("rotation", "0")])):
        return None
    match kind, numbers[:-1]:
        case "box", [x1, y1, x2, y2]:
            corners = x1, y1, x2, y2
        case "ellipse", [x, y, across, down]:
            corners = around(x, y, 2 * across, 2 * down)
        case "mask", [x, y, width, height]:
            corners = x, y, x + width, y + height
        case _, values:
            corners = bounds(values[::2], values[1::2])
    return entry.rows.append(
        Row(name.strip(), *rotated(corners, numbers[-1], kind == "ellipse"), line)
    )
