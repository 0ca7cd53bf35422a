"""Opening the text files that users bring, within limits."""

import os
import re
from pathlib import Path

from keras_yolov3.errors import InputError

Location = str | os.PathLike[str]

MAX_INDEX_BYTES = 2**31
"""For a file that describes many images. COCO's largest is a fifth of this."""
MAX_LABEL_BYTES = 2**24
"""For a file that describes one image."""
MAX_SETTINGS_BYTES = 2**20
"""For `data.yaml`, `.data` and class lists."""

LINE_START = rb"(?:^|\r)\W{0,16}"
"""For `opens_with`: the start of a line, and any BOM, indent or quote."""


def read_bytes(path: Path, limit: int = MAX_INDEX_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) > limit:
            raise InputError(f"{path} has {size:,} bytes, over the limit of {limit:,}.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def read_text(path: Path, limit: int = MAX_INDEX_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} is not UTF-8 text at line {line}. Save it as UTF-8.") from None


def read_lines(path: Path, limit: int = MAX_INDEX_BYTES) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each after its number."""
    lines = map(str.strip, read_text(path, limit).splitlines())
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def opens_with(path: Path, pattern: bytes) -> bool:
    """Whether the pattern occurs near the start of the file."""
    with path.open("rb") as file:
        return bool(re.search(pattern, file.read(2**16), re.IGNORECASE | re.MULTILINE))
