"""Decoding and resizing in the graph: the twin of `files.images`, held equal by tests."""

from functools import partial

import numpy as np
import tensorflow as tf

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.deploy.containers import opaque_gif, unsigned_bytes
from keras_yolov3.deploy.exif import read_orientation, upright
from keras_yolov3.files.deep_grey import WIDE_SPAN
from keras_yolov3.files.images import JPEG_HEADROOM, JPEG_REDUCTIONS, MAX_PIXELS
from keras_yolov3.geometry.resize import FILL


def read_inputs(encoded: tf.Tensor, spec: Spec) -> tuple[tf.Tensor, tf.Tensor]:
    """`[B]` encoded images as `[B, *size, 3]` uint8 inputs, and their `[B, 2]` upright sizes.

    An image that cannot be read has size zero. A graph has no try and except, but a dataset can
    drop the elements that fail.
    """
    count = tf.size(encoded)
    images = tf.data.Dataset.from_tensor_slices((tf.range(count), encoded))
    images = images.map(lambda row, data: (row, *_read_input(data, spec)), tf.data.AUTOTUNE)
    spare = count, tf.zeros([*spec.size, 3], tf.uint8), tf.zeros([2], tf.int32)
    images = images.ignore_errors().concatenate(tf.data.Dataset.from_tensors(spare))
    rows, inputs, sizes = images.batch(tf.cast(count + 1, tf.int64)).get_single_element()
    places = tf.searchsorted(rows, tf.range(count))
    places = tf.where(tf.gather(rows, places) == tf.range(count), places, tf.size(rows) - 1)
    return tf.gather(inputs, places), tf.gather(sizes, places)


def inner_size(photo: tf.Tensor, spec: Spec) -> tf.Tensor:
    """`Placement.inner` for `[..., 2]` photo sizes."""
    if spec.resize == "stretch":
        return tf.broadcast_to(spec.size, tf.shape(photo))
    photo = tf.cast(tf.maximum(photo, 1), tf.int64)
    other = photo[..., ::-1]
    inner = (photo * spec.size[::-1] + other // 2) // other
    return tf.cast(tf.clip_by_value(inner, 1, np.array(spec.size)), tf.int32)


def to_input(pixels: tf.Tensor, inner: tf.Tensor, spec: Spec) -> tf.Tensor:
    """Resize an image, or a batch, to `inner` and centre it on a grey input."""
    top, left = tf.unstack((spec.size - inner) // 2)
    resized = tf.round(tf.image.resize(pixels, inner, "bilinear", antialias=False))
    padded = tf.image.pad_to_bounding_box(resized - FILL, top, left, *spec.size) + FILL
    return tf.cast(padded, tf.uint8)


def frames(photos: tf.Tensor, spec: Spec) -> tf.Tensor:
    """`[B, 4]` x1, y1, x2, y2: where photos of `[B, 2]` sizes lie in the input."""
    inner = inner_size(photos, spec)
    corner = (spec.size - inner) // 2
    return tf.cast(tf.concat([corner[:, ::-1], (corner + inner)[:, ::-1]], 1), tf.float32)


def to_photo(boxes: tf.Tensor, photos: tf.Tensor, spec: Spec) -> tf.Tensor:
    """`Placement.to_photo` for `[B, K, 4]` boxes and `[B, 2]` photo sizes."""
    low, high = (tf.tile(xy, [1, 2])[:, None] for xy in tf.split(frames(photos, spec), 2, axis=1))
    extent = tf.cast(tf.tile(photos[:, ::-1], [1, 2]), tf.float32)[:, None]
    return tf.minimum(tf.maximum((boxes - low) * (extent / (high - low)), 0.0), extent)


def _read_input(encoded: tf.Tensor, spec: Spec) -> tuple[tf.Tensor, tf.Tensor]:
    is_jpeg, orientation = tf.io.is_jpeg(encoded), read_orientation(encoded)
    stored = tf.cond(
        is_jpeg, lambda: tf.image.extract_jpeg_shape(encoded)[:2], lambda: _size(encoded)
    )
    pixel_count = tf.reduce_prod(tf.cast(stored, tf.float64))
    # If the image is too large or of no known kind, the decoder is given nothing and fails.
    encoded = tf.where((pixel_count > 0) & (pixel_count <= MAX_PIXELS), encoded, b"")
    photo = tf.where(orientation > 4, stored[::-1], stored)
    inner = inner_size(photo, spec)

    least = tf.cast(tf.math.ceil(JPEG_HEADROOM * tf.cast(inner, tf.float32)), tf.int32)
    fits = [tf.reduce_all((photo % f == 0) & (photo // f >= least)) for f in JPEG_REDUCTIONS]
    jpeg = partial(tf.io.decode_jpeg, encoded, channels=3, dct_method="INTEGER_ACCURATE")
    decoders = [
        partial(_decode_other, encoded, stored),
        *(partial(jpeg, ratio=f) for f in (1, *JPEG_REDUCTIONS)),
    ]
    choice = tf.where(is_jpeg, 1 + tf.reduce_sum(tf.cast(fits, tf.int32)), 0)
    pixels = tf.ensure_shape(tf.switch_case(choice, decoders), [None, None, 3])
    return to_input(upright(pixels, orientation), inner, spec), photo


def _decode_other(encoded: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    is_gif = tf.strings.substr(encoded, 0, 4) == b"GIF8"
    encoded = tf.cond(is_gif, lambda: opaque_gif(encoded), lambda: encoded)
    head = unsigned_bytes(encoded, 0, 26)
    is_deep_grey = tf.reduce_all(tf.gather(head, [1, 2, 3, 24, 25]) == [*b"PNG", 16, 0])
    pixels = tf.cond(
        is_deep_grey,
        lambda: _to_eight_bits(tf.io.decode_png(encoded, 1, tf.uint16)),
        lambda: tf.io.decode_image(encoded, expand_animations=False),
    )
    # TensorFlow crops a GIF whose frames do not fill it, which would put every box astray.
    tf.debugging.assert_equal(tf.shape(pixels)[:2], size)
    return tf.gather(pixels, tf.where(tf.shape(pixels)[2] < 3, [0, 0, 0], [0, 1, 2]), axis=2)


def _to_eight_bits(levels: tf.Tensor) -> tf.Tensor:
    """`deep_grey.to_eight_bits` for 16 bits."""
    x = tf.cast(levels, tf.float32)
    corners = tf.stack([x[1:, 1:], x[1:, :-1], x[:-1, 1:], x[:-1, :-1]])
    low, high = tf.reduce_min(tf.reduce_max(corners, 0)), tf.reduce_max(tf.reduce_min(corners, 0))
    low, high = tf.unstack(tf.where(high > low, [low, high], [tf.reduce_min(x), tf.reduce_max(x)]))
    stretched = tf.round(tf.math.divide_no_nan(x - low, high - low) * 255)
    return tf.saturate_cast(tf.where(high - low >= WIDE_SPAN, x // 256, stretched), tf.uint8)


def _size(encoded: tf.Tensor) -> tf.Tensor:
    """Height and width from the header of a PNG, GIF, BMP or WebP. Zeros for anything else."""
    head = unsigned_bytes(encoded, 0, 1078)

    def has(at: int, marker: bytes) -> tf.Tensor:
        return tf.reduce_all(head[at : at + len(marker)] == list(marker))

    def little_endian(*fields: range) -> tf.Tensor:
        places = np.array(fields)
        return tf.reduce_sum(
            tf.bitwise.left_shift(tf.gather(head, places), 8 * tf.range(places.shape[1])), 1
        )

    # TensorFlow reads an 8-bit BMP as grey whatever its palette says, so only grey ones may pass.
    plain_bmp = (head[28] > 8) | tf.reduce_all(
        tf.reshape(head[54:], [256, 4])[:, :3] == np.arange(256)[:, None]
    )
    lossless = tf.bitwise.right_shift(little_endian(range(21, 25)), [14, 0]) % 2**14 + 1
    kinds = [
        (has(1, b"PNG"), little_endian(range(23, 19, -1), range(19, 15, -1))),
        (has(0, b"GIF8"), little_endian(range(8, 10), range(6, 8))),
        (has(0, b"BM") & plain_bmp, tf.abs(little_endian(range(22, 26), range(18, 22)))),
        (has(8, b"WEBPVP8 "), little_endian(range(28, 30), range(26, 28)) % 2**14),
        (has(8, b"WEBPVP8L"), lossless),
        (has(8, b"WEBPVP8X"), little_endian(range(27, 30), range(24, 27)) + 1),
    ]
    return tf.reduce_max([tf.where(is_kind, size, 0) for is_kind, size in kinds], axis=0)
