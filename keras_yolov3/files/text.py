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
_LINE_END = re.compile(r"\r{0,2}\n|\r")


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
    lines = map(str.strip, _LINE_END.split(read_text(path, limit)))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def opens_with(path: Path, pattern: bytes) -> bool:
    """Whether the pattern occurs near the file's start. UTF-16 matches too, to be named later."""
    with path.open("rb", buffering=0) as file:
        start = file.read(2**16).replace(b"\0", b"")
    return bool(re.search(pattern, start, re.IGNORECASE | re.MULTILINE))
