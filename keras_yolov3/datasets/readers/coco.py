"""COCO JSON: the official layout, a file for each split, or one file."""

from pathlib import Path

import msgspec

from keras_yolov3.datasets.annotations import Annotations, Entry, Row, rotated, stated_size
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.readers.documents import parse_json
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import opens_with

Id = int | str

_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "stuff_", "panoptic_")
"""What the official folder holds beside `instances_*`, for the same images."""


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str
    height: float | str | None = None
    width: float | str | None = None


class _Attributes(msgspec.Struct, gc=False):
    rotation: float | None = None
    """CVAT's, in degrees."""


class _Object(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    id: Id | None = None
    bbox: tuple[float | None, ...] | None = None
    iscrowd: bool | float | None = None
    area: float | None = None
    attributes: _Attributes | list | str | None = None


class _Category(msgspec.Struct):
    id: Id
    name: str
    supercategory: str | None = None


class _File(msgspec.Struct):
    """The fields that matter. Masks, which are most of a file, are skipped without being built."""

    images: list[_Image]
    annotations: list[_Object]
    categories: list[_Category]


def find(source: Source) -> list[Path]:
    """Label Studio's `notes.json` has categories alone. In LVIS they fill all that is seen."""
    marks = rb'"images"\s*:\s*\[|"(image|category)_id"|"categories"\s*:\s*\[.{60000}'
    files = source.select([".json"], b"(?s)" + marks)
    files = [file for file in files if not opens_with(file, rb"\A[^{]*\[")]  # a list of results
    return [file for file in files if not file.name.startswith(_OTHER_TASKS)] or files


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    for file in files:
        content = parse_json(file, _File, "COCO")
        names = _class_names(content, file)
        notes.class_names += names.values()
        entries = {}
        for image in content.images:
            if str(image.id) in entries:
                raise InputError(f"{file} gives the id {image.id!r} to two images.")
            size = stated_size(image.height, image.width)
            entries[str(image.id)] = notes.add(Entry(file, image.file_name, size))
        for item in content.annotations:
            entry, name = entries.get(str(item.image_id)), names.get(str(item.category_id))
            match item.bbox:
                case _ if not entry:
                    flaw = f"annotation {item.id!r} has the unknown image_id {item.image_id!r}"
                    notes.report("dropped box", file, None, flaw, "box dropped")
                case (float(x), float(y), float(w), float(h)) if name is not None:
                    corners = x, y, x + w, y + h
                    if isinstance(item.attributes, _Attributes) and item.attributes.rotation:
                        corners = rotated(corners, item.attributes.rotation)
                    entry.rows.append(
                        Row(name, *corners, None, bool(item.iscrowd), False, item.area)
                    )
                case _:
                    flaw = f"the bbox {item.bbox}, not [x, y, width, height]"
                    flaw = (
                        flaw
                        if name is not None
                        else f"the unknown category_id {item.category_id!r}"
                    )
                    notes.bad_box(
                        entry, None, f"annotation {item.id!r} of {entry.reference} has {flaw}"
                    )


def _class_names(content: _File, file: Path) -> dict[str, str]:
    """Names by id, in the order of the ids, without the unused parent class that Roboflow adds."""
    categories = sorted(content.categories, key=lambda c: (len(str(c.id)), str(c.id)))
    names = {str(category.id): category.name.strip() for category in categories}
    if len(names) < len(categories):
        raise InputError(f"{file} gives one id to two categories.")
    parents = {category.supercategory for category in categories if str(category.id) != "0"}
    is_parent = "0" in names and names["0"] in parents
    if is_parent and all(str(item.category_id) != "0" for item in content.annotations):
        del names["0"]
    return names
