"""COCO JSON: the official layout, a file for each split, or one file."""

import codecs
from pathlib import Path

import msgspec

from keras_yolov3.datasets.readers.annotations import Annotations, Entry, Row, stated_size
from keras_yolov3.datasets.readers.source import Source
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import read_bytes

Id = int | str

_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "stuff_", "panoptic_")
"""What the official folder holds beside `instances_*`, for the same images."""


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str
    height: float | str | None = None
    width: float | str | None = None


class _Object(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    id: Id | None = None
    bbox: tuple[float | None, ...] | None = None
    iscrowd: bool | None = None
    area: float | None = None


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
    files = source.select([".json"], rb'"(images|annotations|categories)"\s*:\s*\[')
    return [file for file in files if not file.name.startswith(_OTHER_TASKS)] or files


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    for file, split in source.by_split(files, notes):
        content = _decode(file)
        names = _class_names(content, file)
        notes.class_names += names.values()
        entries = {}
        for image in content.images:
            if str(image.id) in entries:
                raise InputError(f"{file} gives the id {image.id!r} to two images.")
            found = source.find_image(image.file_name, file)
            size = stated_size(image.height, image.width)
            entries[str(image.id)] = Entry(file, split, image.file_name, found, [], size)
        notes.entries += entries.values()
        for item in content.annotations:
            entry, name = entries.get(str(item.image_id)), names.get(str(item.category_id))
            match item.bbox:
                case (float(x), float(y), float(w), float(h)) if entry and name is not None:
                    row = Row(name, x, y, x + w, y + h, None, bool(item.iscrowd), False, item.area)
                    entry.rows.append(row)
                    continue
                case _ if not entry:
                    flaw = f"the unknown image_id {item.image_id!r}"
                case _ if name is None:
                    flaw = f"the unknown category_id {item.category_id!r}"
                case _:
                    flaw = f"the bbox {item.bbox}, not [x, y, width, height]"
            notes.bad_box(file, None, f"annotation {item.id!r} has {flaw}")


def _decode(file: Path) -> _File:
    content = read_bytes(file).removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(content, type=_File, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not COCO JSON in UTF-8: {error}.") from None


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
