"""Darknet's weights files: a header, then each convolution's float32 values in cfg order.

The file holds no shapes, so its length is the only check that it belongs to a network.
"""

import itertools
import math
import re
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_yolov3.architecture.plan import Plan
from keras_yolov3.errors import InputError
from keras_yolov3.geometry.resize import ResizeMode
from keras_yolov3.model import YOLOv3

_PJREDDIE, _ALEXEYAB = (0, 2, 0), (0, 2, 5)


class Header(NamedTuple):
    length: int
    resize: ResizeMode
    """What the Darknet that wrote the file does by default."""


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        version = struct.unpack("<3I", file.read(12).ljust(12, b"\xff"))
    if max(version) > 1000:
        raise InputError(f"{path} is not a Darknet weights file: it has no version header.")
    length = 20 if version[0] * 10 + version[1] >= 2 else 16
    return Header(length, "letterbox" if version == _PJREDDIE else "stretch")


def check_whole(path: Path, plan: Plan, class_count: int) -> None:
    """Refuse a file that does not hold exactly this network."""
    header, found = read_header(path).length, path.stat().st_size
    expected, one_more = (
        header + max(_ends(plan.for_classes(count)).values())
        for count in (class_count, class_count + 1)
    )
    if found == expected:
        return
    extra, remainder = divmod(found - expected, one_more - expected)
    if not remainder and class_count + extra > 0:
        hint = f"It would fit with classes={class_count + extra}."
    elif found - header in _ends(plan).values():
        hint = "It holds only the first layers: train from it with --weights."
    else:
        hint = "It is cut off, or belongs to another network."
    raise InputError(
        f"{path} has {found:,} bytes, but this network with {class_count} classes "
        f"needs {expected:,}. {hint}"
    )


def read_weights(path: Path, model: YOLOv3) -> int:
    """Fill the model's first convolutions from a whole or partial file, and return how many."""
    header, found, ends = read_header(path).length, path.stat().st_size, _ends(model.plan)
    if named := re.search(r"\.conv\.(\d+)$", path.name):
        ends = dict([(index, end) for index, end in ends.items() if index < int(named[1])][-1:])
    last = next((index for index, end in ends.items() if header + end == found), None)
    if last is None:
        nearest = min(
            (header + end for end in ends.values()), key=lambda n: abs(n - found), default=0
        )
        raise InputError(
            f"{path} has {found:,} bytes, but this network's first layers need {nearest:,}. "
            "It is cut off, or belongs to another network or width."
        )
    blocks = [block for index, block in model.blocks().items() if index <= last]
    with path.open("rb") as file:
        file.seek(header)
        for block in blocks:  # a layer at a time, so that the file is never in memory whole
            for variable in (*block.channel_weights(), block.kernel):
                values = np.fromfile(file, "<f4", math.prod(variable.shape))
                if not np.isfinite(values).all():
                    raise InputError(f"{path} has NaN or infinite weights in {block.name}.")
                if variable is block.kernel:
                    height, width, inputs, filters = variable.shape
                    values = values.reshape(filters, inputs, height, width).transpose(2, 3, 1, 0)
                variable.assign(values)
    return len(blocks)


def write_weights(path: Path, model: YOLOv3, resize: ResizeMode = "letterbox") -> None:
    version = _PJREDDIE if resize == "letterbox" else _ALEXEYAB
    with path.open("wb") as file:
        file.write(struct.pack("<3iq", *version, 0))
        for block in model.blocks().values():
            arrays = [variable.numpy() for variable in block.channel_weights()]
            for values in (*arrays, block.kernel.numpy().transpose(3, 2, 0, 1)):
                file.write(values.astype("<f4").tobytes())


def _ends(plan: Plan) -> dict[int, int]:
    """How many bytes after the header each convolution ends."""
    shapes = plan.kernel_shapes()
    sizes = (
        4 * (math.prod(shapes[index]) + conv.filters * (4 if conv.batch_norm else 1))
        for index, conv in plan.convs.items()
    )
    return dict(zip(shapes, itertools.accumulate(sizes), strict=True))
