"""EXIF orientation in the graph. TensorFlow's decoders ignore it, and Python does not serve."""

import tensorflow as tf

_ORIENTATION_TAG = 0x0112
_MAX_BYTES = 2**16  # the most that a JPEG's EXIF segment holds


def read_orientation(encoded: tf.Tensor) -> tf.Tensor:
    """The orientation, 1 to 8, of an encoded JPEG, PNG or WebP. It is 1 if absent or invalid."""
    in_jpeg = _after(encoded, b"Exif\0\0")
    in_png = _after(tf.strings.split(encoded, b"IDAT", maxsplit=1)[0], b"eXIf")
    in_webp = tf.strings.substr(_after(encoded, b"EXIF") + b"1234", 4, _MAX_BYTES)
    blocks = tf.stack([in_jpeg, in_png, in_webp])
    magic = tf.strings.substr(blocks, 0, 4)
    block = tf.strings.reduce_join(blocks[(magic == b"II*\0") | (magic == b"MM\0*")][:1])

    # The block is a TIFF file: a byte order, then the offset of a list of 12-byte entries.
    data = tf.cast(tf.io.decode_raw(block, tf.uint8, fixed_length=_MAX_BYTES), tf.int32)
    little_endian = data[0] == ord("I")

    def uint16(at: tf.Tensor) -> tf.Tensor:
        first, second = (tf.gather(data, tf.minimum(at + i, _MAX_BYTES - 1)) for i in (0, 1))
        return tf.where(little_endian, first + 256 * second, 256 * first + second)

    start = uint16(tf.where(little_endian, 4, 6))
    entries = start + 2 + 12 * tf.range(uint16(start))
    value = tf.reduce_max(uint16(entries[uint16(entries) == _ORIENTATION_TAG] + 8))
    return tf.where((value >= 1) & (value <= 8), value, 1)


def upright(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    """`[height, width, 3]` pixels as their orientation says that they are to be seen."""
    pixels = tf.cond(orientation > 4, lambda: tf.transpose(pixels, [1, 0, 2]), lambda: pixels)
    turn = (orientation - 1) % 4
    return tf.reverse(pixels, tf.where([turn >= 2, (turn == 1) | (turn == 2)])[:, 0])


def _after(data: tf.Tensor, marker: bytes) -> tf.Tensor:
    """What follows the first marker, or nothing."""
    rest = tf.strings.reduce_join(tf.strings.split(data, marker, maxsplit=1)[1:])
    return tf.strings.substr(rest, 0, _MAX_BYTES)
