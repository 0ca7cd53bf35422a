"""The metadata that MediaPipe and the mobile SDKs read from a `.tflite` file.

The libraries that write it either fail at import or bring a second OpenCV, and it is a few
tables. Their field numbers are those of TFLite's `metadata_schema.fbs`.
"""

import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from keras_yolov3.architecture.class_names import label_lines
from keras_yolov3.architecture.spec import Spec
from keras_yolov3.deploy.tflite_graph import head_name
from keras_yolov3.formats import LABELS_FILE, SPEC_FILE
from keras_yolov3.inference.engines.litert import OUTPUT_NAMES

_FEATURE, _IMAGE, _BOUNDING_BOX = 1, 2, 3
_RGB = _BOUNDARIES = _DESCRIPTIONS = 1
_VALUE_LABELS = 3


def write_tflite(converted: bytes, spec: Spec, path: Path, raw: bool) -> None:
    """Write the converter's model with its outputs in order and named, its metadata and labels."""
    model = flatbuffer_utils.read_model_from_bytearray(converted)
    (graph,), (signature,) = model.subgraphs, model.signatureDefs
    # The converter shuffles the outputs, but keeps their numbers in the signature's names.
    outputs = sorted(signature.outputs, key=lambda output: int(output.name.split(b"_")[-1]))
    names = [head_name(index) for index in range(len(outputs))] if raw else OUTPUT_NAMES
    graph.outputs, signature.outputs = [output.tensorIndex for output in outputs], outputs
    for entry, name in zip([*signature.inputs, *outputs], ["image", *names], strict=True):
        entry.name = graph.tensors[entry.tensorIndex].name = name
    if not raw:
        entry, buffer = schema.MetadataT(), schema.BufferT()
        entry.name, entry.buffer = "TFLITE_METADATA", len(model.buffers)
        buffer.data = np.frombuffer(_detector_metadata(spec), np.uint8)
        model.metadata, model.buffers = [*(model.metadata or []), entry], [*model.buffers, buffer]
    path.write_bytes(flatbuffer_utils.convert_object_to_bytearray(model))
    with zipfile.ZipFile(path, "a") as archive:  # readers look for files in a zip at the end
        archive.writestr(zipfile.ZipInfo(LABELS_FILE), label_lines(spec.class_names))
        archive.writestr(zipfile.ZipInfo(SPEC_FILE), spec.to_json())


def _detector_metadata(spec: Spec) -> bytes:
    def tensor(name: str, kind: int, properties: dict) -> dict:
        return {0: name, 3: {0: np.uint8(kind), 1: properties}}

    image = tensor("image", _IMAGE, {0: np.uint8(_RGB)})
    sides = np.array([1, 0, 3, 2], np.uint32)  # where left, top, right and bottom are
    location = tensor(OUTPUT_NAMES[0], _BOUNDING_BOX, {0: sides, 1: np.uint8(_BOUNDARIES)})
    category, score, count = (tensor(name, _FEATURE, {}) for name in OUTPUT_NAMES[1:])
    category[6] = [{0: LABELS_FILE, 2: np.uint8(_VALUE_LABELS)}]
    model = {
        0: "keras-yolov3",
        1: f"YOLOv3. Takes uint8 RGB, resized by {spec.resize}.",
        3: [{2: [image], 3: [location, category, score, count]}],
        6: [{0: SPEC_FILE, 2: np.uint8(_DESCRIPTIONS)}],
        7: "1.0.0",
    }
    builder = flatbuffers.Builder()
    builder.Finish(_packed(builder, model), file_identifier=b"M001")
    return bytes(builder.Output())


def _packed(builder: flatbuffers.Builder, value: str | np.ndarray | list | dict) -> int:
    """Add a string, an array, a list of tables, or a table given by field number."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        tables = [_packed(builder, table) for table in value]
        builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()
    parts = {
        n: _packed(builder, part) for n, part in value.items() if not isinstance(part, np.uint8)
    }
    builder.StartObject(max(value, default=-1) + 1)
    for number, part in value.items():
        if number in parts:
            builder.PrependUOffsetTRelativeSlot(number, parts[number], 0)
        else:
            builder.PrependUint8Slot(number, int(part), 0)
    return builder.EndObject()
