"""The parts of an image file, found in the graph by stepping from each to the next.

Searching for a part's marker instead would also find those of a thumbnail, a comment or a second
picture after the first.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

_EXIF_PREFIX = b"Exif\0\0"
_HEADER_BYTES = 10
_MAX_PARTS = 4096


def unsigned_bytes(data: tf.Tensor, start: tf.Tensor | int, count: int) -> tf.Tensor:
    """`[count]` int32 values of a string's bytes from `start`, with zeros past its end."""
    found = tf.io.decode_raw(_slice(data, start, count), tf.uint8, fixed_length=count)
    return tf.cast(found, tf.int32)


def exif_block(encoded: tf.Tensor) -> tf.Tensor:
    """The TIFF-format block of a JPEG, PNG or WebP, or nothing."""
    readers = [
        (_has(encoded, 0, b"\xff\xd8"), lambda: _jpeg_exif(encoded)),
        (_has(encoded, 1, b"PNG"), lambda: _png_exif(encoded)),
        (_has(encoded, 8, b"WEBP"), lambda: _webp_exif(encoded)),
    ]
    block = tf.case(readers, default=lambda: tf.constant(b""))
    return tf.where(_has(block, 0, _EXIF_PREFIX), _slice(block, len(_EXIF_PREFIX), -1), block)


def opaque_gif(encoded: tf.Tensor) -> tf.Tensor:
    """A GIF without its first frame's transparency, which TensorFlow would paint black.

    The host shows such pixels in their palette colour, as it does for every other format.
    """
    flags = unsigned_bytes(encoded, 10, 1)[0]
    palette = tf.where(flags >= 0x80, 3 * tf.bitwise.left_shift(2, flags % 8), 0)
    start = 12 + palette

    # An extension is "!", its kind, and counted runs of bytes up to a count of zero.
    def step(at: tf.Tensor, header: tf.Tensor) -> tf.Tensor:
        another = (header[1] == ord("!")) & (header[2] != 0xF9)
        return tf.where((at > start) & (header[0] > 0), 1 + header[0], tf.where(another, 3, 0))

    at = _walk(encoded, start, step) + 1
    opaque = _slice(encoded, 0, at + 3) + b"\0" + _slice(encoded, at + 4, -1)
    return tf.where(_has(encoded, at, b"!\xf9"), opaque, encoded)


def _jpeg_exif(encoded: tf.Tensor) -> tf.Tensor:
    def is_exif(at: tf.Tensor) -> tf.Tensor:
        return _has(encoded, at, b"\xff\xe1") & _has(encoded, at + 4, _EXIF_PREFIX)

    def step(at: tf.Tensor, header: tf.Tensor) -> tf.Tensor:
        is_marker = (header[0] == 0xFF) & (header[1] != 0xFF) & (header[1] != 0)
        length = tf.where(is_marker, 2 + 256 * header[2] + header[3], 1)  # decoders skip the rest
        return tf.where(is_exif(at) | _has(encoded, at, b"\xff\xda"), 0, length)  # or the pixels

    at = _walk(encoded, 2, step)
    return tf.where(is_exif(at), _slice(encoded, at + 4, 2**16), b"")


def _png_exif(encoded: tf.Tensor) -> tf.Tensor:
    def step(at: tf.Tensor, header: tf.Tensor) -> tf.Tensor:
        found = _has(encoded, at + 4, b"eXIf") | _has(encoded, at + 4, b"IDAT")
        return tf.where(found, 0, 12 + _little_endian(header[3::-1]))

    at = _walk(encoded, 8, step)
    return tf.where(_has(encoded, at + 4, b"eXIf"), _slice(encoded, at + 8, 2**16), b"")


def _webp_exif(encoded: tf.Tensor) -> tf.Tensor:
    def step(at: tf.Tensor, header: tf.Tensor) -> tf.Tensor:
        length = _little_endian(header[4:8])
        return tf.where(_has(encoded, at, b"EXIF"), 0, 8 + length + length % 2)

    at = _walk(encoded, 12, step)
    return tf.where(_has(encoded, at, b"EXIF"), _slice(encoded, at + 8, 2**16), b"")


def _walk(
    encoded: tf.Tensor, start: tf.Tensor | int, step: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """Where a walk ends. `step` gets a part's place and first bytes, and gives its length, or 0."""
    end = tf.strings.length(encoded)

    def advance(at: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        length = step(at, unsigned_bytes(encoded, at, _HEADER_BYTES))
        length = tf.clip_by_value(length, 0, tf.maximum(end - at, 0))
        return at + length, length > 0

    at, _ = tf.while_loop(
        lambda _, moved: moved, advance, (start, True), maximum_iterations=_MAX_PARTS
    )
    return at


def _little_endian(four_bytes: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.bitwise.left_shift(four_bytes, 8 * np.arange(4, dtype=np.int32)))


def _has(data: tf.Tensor, at: tf.Tensor | int, marker: bytes) -> tf.Tensor:
    return _slice(data, at, len(marker)) == marker


def _slice(data: tf.Tensor, start: tf.Tensor | int, count: tf.Tensor | int) -> tf.Tensor:
    """Up to `count` bytes, or all the rest for −1."""
    return tf.strings.substr(data, tf.minimum(start, tf.strings.length(data)), count)
