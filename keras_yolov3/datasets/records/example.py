"""`tf.train.Example` without TensorFlow, and the names of the features."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

FORMAT_VERSION = 1

VERSION = "keras_yolov3/format_version"
CLASS_NAMES = "keras_yolov3/class_names"
"""The ordered class list, in the first record of each shard."""
IMAGE, NAME = "image/encoded", "image/filename"
HEIGHT, WIDTH = "image/height", "image/width"
CORNERS = tuple(f"image/object/bbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax"))
TEXT, LABEL = "image/object/class/text", "image/object/class/label"
CROWD, DIFFICULT, AREA = "image/object/is_crowd", "image/object/difficult", "image/object/area"

_LISTS = {bytes: "bytes_list", float: "float_list", int: "int64_list"}


def encode(features: Mapping[str, Sequence[Any]]) -> bytes:
    """An example from lists of bytes, floats or integers. Empty lists are left out."""
    example = _example_class()()
    for key, values in features.items():
        if values:
            feature = example.features.feature.add(key=key).value
            getattr(feature, _LISTS[type(values[0])]).value.extend(values)
    return example.SerializeToString()


def decode(record: bytes, kinds: Mapping[str, type]) -> dict[str, list[Any]]:
    """The list for each of the keys in `kinds`. It is empty if absent or of another kind."""
    found = {item.key: item.value for item in _example_class().FromString(record).features.feature}
    return {
        key: list(getattr(found[key], _LISTS[kind]).value) if key in found else []
        for key, kind in kinds.items()
    }


@cache
def _example_class() -> Any:
    """The message, in a pool of its own. A map is a list of key and value on the wire."""
    field = descriptor_pb2.FieldDescriptorProto

    def message(name: str, *fields: dict[str, Any]) -> dict[str, Any]:
        return {"name": name, "field": [f | {"number": n} for n, f in enumerate(fields, 1)]}

    def values(kind: int) -> dict[str, Any]:
        return {"name": "value", "type": kind, "label": field.LABEL_REPEATED}

    def part(name: str, kind: str, label: int = field.LABEL_OPTIONAL) -> dict[str, Any]:
        return {"name": name, "type": field.TYPE_MESSAGE, "type_name": kind, "label": label}

    messages = [
        message("Bytes", values(field.TYPE_BYTES)),
        message("Floats", values(field.TYPE_FLOAT)),
        message("Ints", values(field.TYPE_INT64)),
        message("Feature", *map(part, _LISTS.values(), ["Bytes", "Floats", "Ints"])),
        message("Item", {"name": "key", "type": field.TYPE_STRING}, part("value", "Feature")),
        message("Features", part("feature", "Item", field.LABEL_REPEATED)),
        message("Example", part("features", "Features")),
    ]
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorProto(name="e", syntax="proto3", message_type=messages))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))
