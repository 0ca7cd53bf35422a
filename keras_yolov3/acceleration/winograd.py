"""3×3 convolutions with a quarter of the multiplications, by Winograd's minimal filtering.

A tile of m×m outputs is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A, for a kernel g and the (m + 2)² inputs d under
the tile (Lavin and Gray, arXiv 1509.09308). Summed over channels, each ⊙ is a matrix product.
TensorFlow's own CPU kernels do not do this, and on a GPU cuDNN does it already.

Axes: B images, T tiles of all images, Q = (m + 2)² points of a tile, C inputs, K filters.
"""

from functools import cache

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from keras_yolov3.architecture.plan import Conv

_LEAST_INPUTS = 64
"""With fewer channels, moving the tiles about costs more than the multiplications saved."""
_LEAST_CELLS = 400
"""On a smaller grid, tiles of 4 are too few to pay for a kernel four times the size."""
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0)
"""Where the polynomials are sampled. Opposite reciprocals round less than ±2 would."""


def suits(conv: Conv, inputs: int) -> bool:
    """Whether this is the faster way to run a float32 convolution of that many channels."""
    return (conv.size, conv.stride, conv.groups) == (3, 1, 1) and inputs >= _LEAST_INPUTS


def transform_kernel(kernel: tf.Tensor, cells: float) -> tf.Tensor:
    """A `[3, 3, C, K]` kernel as `[Q, C, K]`, with the best m for a grid of that many cells."""
    tile = 4 if cells >= _LEAST_CELLS else 2
    return _mixed(_matrices(tile)[1], tf.reshape(kernel, [9, *kernel.shape[2:]]))


def convolve(x: tf.Tensor, transformed: tf.Tensor) -> tf.Tensor:
    """`[B, height, width, C]` to `[B, height, width, K]`, with stride 1 and a margin of zeros."""
    tile = round(transformed.shape[0] ** 0.5) - 2
    a, _, b = _matrices(tile)
    images, (height, width, channels) = tf.range(tf.shape(x)[0]), x.shape[1:]
    rows, columns = -(-height // tile), -(-width // tile)

    x = tf.pad(x, [(0, 0), (1, rows * tile - height + 1), (1, columns * tile - width + 1), (0, 0)])
    pixels = np.arange(x.shape[1] * x.shape[2], dtype=np.int32).reshape(x.shape[1:3])
    windows = sliding_window_view(pixels, (tile + 2, tile + 2))[::tile, ::tile]
    under = windows.reshape(rows * columns, -1).T[:, None] + images[:, None] * pixels.size
    inputs = _rows(tf.reshape(x, [-1, channels]), tf.reshape(under, [len(b), -1]))  # [Q, T, C]

    outputs = _mixed(a, _mixed(b, inputs) @ transformed)  # [m², T, K]

    ys, xs = np.indices((height, width), np.int32)
    place, own_tile = ys % tile * tile + xs % tile, ys // tile * columns + xs // tile
    source = (place * tf.size(images) + images[:, None, None]) * (rows * columns) + own_tile
    return _rows(tf.reshape(outputs, [-1, transformed.shape[2]]), source)


@cache
def _matrices(tile: int) -> list[np.ndarray]:
    """Aᵀ, G and Bᵀ, each for both axes at once. The last point of all three is infinity."""

    def sampling(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[: tile + 1], terms, True), np.eye(terms)[-1]])

    one_axis = sampling(tile).T, sampling(3), np.linalg.inv(sampling(tile + 2)).T
    return [np.kron(matrix, matrix).astype(np.float32) for matrix in one_axis]


def _mixed(matrix: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    """The matrix applied along the first of three axes."""
    flat = tf.matmul(matrix, tf.reshape(x, [matrix.shape[1], -1]))
    return tf.reshape(flat, [len(matrix), -1, x.shape[2]])


def _rows(table: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
    """`tf.gather` with a dense gradient. Its own is sparse, and warns as it is filled in."""

    @tf.custom_gradient
    def gather(table: tf.Tensor) -> tuple:
        count = tf.shape(table)[0]
        return tf.gather(table, numbers), lambda g: tf.math.unsorted_segment_sum(g, numbers, count)

    return gather(table)
