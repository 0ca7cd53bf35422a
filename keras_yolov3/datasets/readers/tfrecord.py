"""The TF Object Detection API's TFRecords. A problem's line is the number of its record."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from google.protobuf.message import DecodeError

from keras_yolov3.datasets.annotations import Annotations, Entry, Row, stated_size
from keras_yolov3.datasets.finding.names import split_word
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.datasets.records import example, storage
from keras_yolov3.errors import InputError, check_format_version
from keras_yolov3.files.images import photo_size

_NAME = re.compile(r"\.(tf)?rec(ords?)?(-\d+-of-\d+)?$", re.IGNORECASE)
_SHARD = re.compile(r"-(\d+)(-of-(\d+)[^/\\]*)$")
_KINDS: dict[str, type] = {
    **dict.fromkeys([example.IMAGE, example.NAME, example.TEXT, example.CLASS_NAMES], bytes),
    **dict.fromkeys([example.VERSION, example.HEIGHT, example.WIDTH, example.LABEL], int),
    **dict.fromkeys([example.CROWD, example.DIFFICULT], int),
    **dict.fromkeys([*example.CORNERS, example.AREA], float),
}


def find(source: Source) -> list[Path]:
    return [file for file in source.files if _NAME.search(file.name)]


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    if source.path.is_dir():
        _check_complete([str(file) for file in files])
    for file in files:
        _read_shard(str(file), None, notes)


def read_bucket(url: str, notes: Annotations) -> None:
    """Read the shard at a URL, or those directly under it."""
    with storage.bucket(url) as gfile:
        names = [] if _NAME.search(url) else sorted(filter(_NAME.search, gfile.listdir(url)))
    shards = [f"{url.rstrip('/')}/{name}" for name in names]
    _check_complete(shards)
    if not shards and not _NAME.search(url):
        raise InputError(f"Found no TFRecord files in {url}. A bucket can hold no other format.")
    for shard in shards or [url]:
        _read_shard(shard, split_word(shard.rpartition("/")[2]) or "train", notes)


def _check_complete(shards: Sequence[str]) -> None:
    series = defaultdict(set)
    for match in filter(None, map(_SHARD.search, shards)):
        series[match.string[: match.start()], match[2], int(match[3])].add(match[1])
    for (start, end, count), found in series.items():
        if len(found) != count:
            raise InputError(f"Expected {count} shards {start}-*{end}, found {len(found)}.")


def _read_shard(shard: str, split: str | None, notes: Annotations) -> None:
    for number, (offset, record) in enumerate(storage.read_records(shard), 1):
        where = f"{shard}, record {number},"
        try:
            features = example.decode(record, _KINDS)
            notes.class_names += [name.decode() for name in features[example.CLASS_NAMES]]
            names = [name.decode().strip() for name in features[example.TEXT]]
        except (DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{where} is not a tf.train.Example with UTF-8 text.") from error
        for version in features[example.VERSION]:
            check_format_version(shard, version, example.FORMAT_VERSION)
        if not features[example.IMAGE]:
            raise InputError(f"{where} has no {example.IMAGE!r}.")
        names = names or [str(label) for label in features[example.LABEL]]
        corners = [features[key] for key in example.CORNERS]
        marks = [features[key] for key in (example.CROWD, example.DIFFICULT, example.AREA)]
        if {len(values) for values in [*corners, *filter(None, marks)]} != {len(names)}:
            raise InputError(f"{where} has {len(names)} classes, but not as many of each field.")
        rows = [
            Row(name, x1, y1, x2, y2, number, bool(crowd), bool(difficult), area)
            for name, x1, y1, x2, y2, crowd, difficult, area in zip_longest(names, *corners, *marks)
        ]
        encoded = features[example.IMAGE][0]
        name = os.fsdecode(b"".join(features[example.NAME])) or f"{Path(shard).name}#{number}"
        image = storage.RecordImage(shard, offset + record.index(encoded), len(encoded), name)
        height, width = (next(iter(features[key]), 0) for key in (example.HEIGHT, example.WIDTH))
        entry = notes.add(Entry(Path(shard), name, stated_size(height, width), number, rows))
        entry.image, entry.split, entry.fractions = image, split, True
        with suppress(InputError):  # It is reported when the image is measured again.
            entry.size = photo_size(encoded)
