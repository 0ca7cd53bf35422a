import numpy as np

from keras_yolov3.model.blocks import FusedBatchNorm


def test_statistics_start_at_the_first_batch_and_then_move_slowly():
    norm = FusedBatchNorm(momentum=0.9)
    first = np.random.default_rng(0).normal(3, 0.01, (4, 8, 8, 2)).astype(np.float32)
    norm(first, training=True)
    np.testing.assert_allclose(norm.moving_variance, first.var((0, 1, 2), ddof=1), rtol=0.02)
    norm(first + 1, training=True)
    np.testing.assert_allclose(norm.moving_mean, first.mean((0, 1, 2)) + 0.1, rtol=1e-5)
