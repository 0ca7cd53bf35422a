"""EXIF orientation in the graph. TensorFlow's decoders ignore it, and Python does not serve."""

import tensorflow as tf

from keras_yolov3.deploy.containers import exif_block, unsigned_bytes

_ORIENTATION_TAG = 0x0112
_LONG = 4  # the type of a 32-bit value
_MAX_BYTES = 2**16  # the most that a JPEG's EXIF segment holds


def read_orientation(encoded: tf.Tensor) -> tf.Tensor:
    """The orientation, 1 to 8, of an encoded JPEG, PNG or WebP. It is 1 if absent or invalid."""
    # The block is a TIFF file: a byte order, then the offset of a list of 12-byte entries.
    block = exif_block(encoded)
    is_tiff = tf.reduce_any(tf.strings.substr(block, 0, 4) == [b"II*\0", b"MM\0*"])
    data = unsigned_bytes(tf.where(is_tiff, block, b""), 0, _MAX_BYTES)
    little_endian = data[0] == ord("I")

    def uint16(at: tf.Tensor) -> tf.Tensor:
        first, second = (tf.gather(data, tf.minimum(at + i, _MAX_BYTES - 1)) for i in (0, 1))
        return tf.where(little_endian, first + 256 * second, 256 * first + second)

    low_half = tf.where(little_endian, 0, 2)  # of a 32-bit value
    start = uint16(4 + low_half)
    entries = start + 2 + 12 * tf.range(uint16(start))
    entries = entries[uint16(entries) == _ORIENTATION_TAG]
    value = tf.reduce_max(uint16(entries + 8 + tf.where(uint16(entries + 2) == _LONG, low_half, 0)))
    return tf.where((value >= 1) & (value <= 8), value, 1)


def upright(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    """`[height, width, 3]` pixels as their orientation says that they are to be seen."""
    pixels = tf.cond(orientation > 4, lambda: tf.transpose(pixels, [1, 0, 2]), lambda: pixels)
    turn = (orientation - 1) % 4
    return tf.reverse(pixels, tf.where([turn >= 2, (turn == 1) | (turn == 2)])[:, 0])
