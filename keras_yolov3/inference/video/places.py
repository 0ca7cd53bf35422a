"""Where a video comes from: a file, a camera's number or a stream's URL."""

import os
import re
from pathlib import Path
from typing import TypeAlias

Place: TypeAlias = Path | int | str
"""A file, a camera or a URL."""

VIDEO_SUFFIXES = frozenset({
    ".3g2", ".3gp", ".asf", ".avi", ".dav", ".dv", ".f4v", ".flv", ".h264", ".h265", ".hevc",
    ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
})  # fmt: skip

_URL = re.compile(r"(rtsps?|rtmps?|https?|rtp|srt|tcp|udp)://", re.IGNORECASE)


def place_of(source: str | int | os.PathLike[str]) -> Place:
    """A name is a file's if there is such a file, whatever else it looks like."""
    if isinstance(source, int):
        return source
    if isinstance(source, str) and not os.path.lexists(source):
        if source.isdecimal():
            return int(source)
        if scheme := _URL.match(source):
            return scheme[0].lower() + source[scheme.end() :]
    return Path(source)
