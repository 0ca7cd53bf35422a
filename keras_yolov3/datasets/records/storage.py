"""The TFRecord container, on a disk or in a bucket. Only a bucket's URL loads TensorFlow."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import google_crc32c

from keras_yolov3.errors import InputError

MAX_RECORD_BYTES = 2**30

_HEADER = struct.Struct("<8s4s")
"""A record's length and the checksum of that length. The record and its own checksum follow."""


@dataclass(frozen=True, slots=True)
class RecordImage:
    """An encoded image at `offset` in a shard. Each read opens it anew, so threads may share."""

    shard: str
    offset: int
    length: int
    name: str

    def read_bytes(self) -> bytes:
        with opened(self.shard, "rb") as file:
            file.seek(self.offset)
            return file.read(self.length)

    def __str__(self) -> str:
        return f"{self.shard} ({self.name})"


def is_url(location: object) -> bool:
    return "://" in str(location)


@contextmanager
def bucket(url: str) -> Iterator[Any]:
    """Yield `tf.io.gfile`, and name the URL in whatever goes wrong with it."""
    import tensorflow as tf

    try:
        yield tf.io.gfile
    except tf.errors.OpError as error:
        raise InputError(f"{url} cannot be used: {error.message}") from error


@contextmanager
def opened(location: str, mode: str) -> Iterator[Any]:
    if is_url(location):
        with bucket(location) as gfile, gfile.GFile(location, mode) as file:
            yield file
    else:
        with Path(location).open(mode) as file:
            yield file


def read_records(shard: str) -> Iterator[tuple[int, bytes]]:
    """Each record of a shard, after its offset in bytes."""
    offset = 0
    with opened(shard, "rb") as file:
        while header := file.read(_HEADER.size):
            damaged = InputError(
                f"{shard} is damaged at byte {offset:,}, or is not an uncompressed TFRecord file."
            )
            length = int.from_bytes(header[:8], "little")
            if header[8:] != _checksum(header[:8]):
                raise damaged
            if length > MAX_RECORD_BYTES:
                raise InputError(f"{shard} has a record over {MAX_RECORD_BYTES:,} bytes.")
            record = file.read(length)
            if file.read(4) != _checksum(record):
                raise damaged
            yield offset + _HEADER.size, record
            offset += _HEADER.size + length + 4


def write_record(file: BinaryIO, record: bytes) -> None:
    length = len(record).to_bytes(8, "little")
    file.write(_HEADER.pack(length, _checksum(length)) + record + _checksum(record))


def _checksum(data: bytes) -> bytes:
    """CRC-32C, masked as the format asks."""
    crc = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")
