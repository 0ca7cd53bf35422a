import numpy as np
import pytest
import tensorflow as tf

from keras_yolov3.acceleration.bfloat16 import avoid_slow_kernels
from keras_yolov3.acceleration.hardware import uses_onednn
from keras_yolov3.architecture.plan import Conv
from keras_yolov3.model.blocks import ConvBlock, convolve


@pytest.mark.parametrize(("size", "stride"), [(5, 1), (7, 1), (3, 2)])
def test_the_ways_around_give_the_same_results_and_gradients(size, stride):
    conv, rng = (
        Conv(8, size, stride, size // 2, groups=8, activation="linear"),
        np.random.default_rng(0),
    )
    x, slope = (tf.constant(rng.normal(size=(3, 6, 10, 8)), tf.float32) for _ in range(2))
    # Only oneDNN sums bfloat16 in float32, and only with it are these ways taken.
    low = "mixed_bfloat16" if uses_onednn() else "float32"
    plain, fast = blocks = [ConvBlock(conv, dtype=dtype) for dtype in ("float32", low)]
    for block in blocks:
        block.build(x.shape)
    plain.kernel.assign(rng.uniform(-1 / size, 1 / size, plain.kernel.shape))
    fast.set_weights(plain.get_weights())
    avoid_slow_kernels(fast, convolve)
    assert fast.norm.in_float32
    assert fast.convolve_in_training is not convolve

    @tf.function(input_signature=[tf.TensorSpec([None, None, None, 8])], autograph=False)
    def results(x):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            ys = [tf.cast(block(x, training=True), tf.float32) for block in blocks]
            totals = [tf.reduce_sum(y * slope[:, ::stride, ::stride]) for y in ys]
        pairs = zip(ys, totals, blocks, strict=True)
        return [[y, *tape.gradient(total, [x, block.kernel])] for y, total, block in pairs]

    for expected, found in zip(*results(x), strict=True):
        np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())
