"""Which format a dataset is in, or which it is in that cannot be read."""

from pathlib import Path

from keras_yolov3.datasets.annotations import Annotations
from keras_yolov3.datasets.finding.prelabelled import COCO_FILE
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.readers import (
    coco,
    createml,
    csv,
    cvat,
    keras_yolo3,
    kitti,
    labelme,
    tfrecord,
    voc,
    yolo,
)
from keras_yolov3.errors import InputError

READERS = {
    "voc": voc,
    "coco": coco,
    "yolo": yolo,
    "tfrecord": tfrecord,
    "csv": csv,
    "keras-yolo3": keras_yolo3,
    "cvat": cvat,
    "labelme": labelme,
    "createml": createml,
    "kitti": kitti,
}
_OFTEN_CONVERTED = {"cvat", "labelme", "createml", "kitti"}
"""People convert these and keep the originals, so beside another format they are passed over."""

_EXPORT = "Export it as COCO, YOLO or Pascal VOC"
_UNREAD = [
    # suffixes, a pattern near the start, what it is, the way out
    (".zip .tar .gz .tgz .bz2 .xz .7z .rar", b"", "an archive", "Unpack it, and pass the folder"),
    (".json .csv", rb'"from_name"|"rectanglelabels"', "Label Studio's own format", _EXPORT),
    (".json .csv", rb"shape_attributes|_via_", "from the VGG Image Annotator", "Export it as COCO"),
    (".json .vott", rb'"assets?"\s*:', "VoTT's own JSON", "Export it as CSV or Pascal VOC"),
    (".json", rb'"classTitle"', "Supervisely's JSON", _EXPORT),
    (".json", rb'"dm_format_version"|"items"\s*:\s*\[', "Datumaro's JSON", _EXPORT),
    (".ndjson .jsonl .manifest", b"", "JSON lines, as from Labelbox or SageMaker", _EXPORT),
    (
        ".parquet .arrow",
        b"",
        "a Hugging Face table",
        "Pass it to make_pipeline as a tf.data.Dataset",
    ),
    (".xlsx .xls .ods", b"", "a spreadsheet", "Save it as CSV in UTF-8"),
    (".txt", rb"\A(-?[\d.]+,){7}", "MOT's or VisDrone's text", "Convert it to COCO or YOLO"),
]


def recognise(source: Source, named: str | None, notes: Annotations) -> tuple[str, list[Path]]:
    """The format's name, and its files."""
    formats = [named] if named else list(READERS)
    found = {name: files for name in formats if (files := READERS[name].find(source))}
    own = {name: [f for f in files if f.name != COCO_FILE.name] for name, files in found.items()}
    found = {name: files for name, files in own.items() if files} or found
    if not found:
        for suffixes, pattern, what, way_out in _UNREAD:
            for file in source.select(suffixes.split(), pattern):
                raise InputError(f"{file} is {what}, which is not read. {way_out}.")
        raise InputError(
            f"Found no annotations in {source.path}. Expected the format {', '.join(formats)}, "
            "with text in UTF-8."
        )
    name, *rivals = [name for name in found if name not in _OFTEN_CONVERTED] or found
    if rivals:
        examples = ", ".join(f"{name} ({files[0]})" for name, files in found.items())
        raise InputError(
            f"{source.path} holds several formats: {examples}. Choose one with --data-format."
        )
    for other in (other for other in found if other != name):
        message = f"there are {len(found[other]):,} {other} files, beside those in {name}"
        action = f"left out; --data-format {other} reads them instead"
        notes.report("other format", found[other][0], None, message, action)
    return name, found[name]
