import numpy as np
import pytest
import tensorflow as tf

from keras_yolov3.acceleration import winograd
from keras_yolov3.acceleration.folding import Product, Tiled, as_products, fold, run_folded
from keras_yolov3.acceleration.training import speed_up_training
from keras_yolov3.architecture.plan import Conv
from keras_yolov3.model.blocks import ConvBlock, convolve
from tests.support import small_model


def with_gradients(function, x, kernel):
    """The result and both gradients, from a graph that does not know the batch size."""

    @tf.function(input_signature=[tf.TensorSpec([None, *x.shape[1:]]), tf.TensorSpec(kernel.shape)])
    def run(x, kernel):
        with tf.GradientTape() as tape:
            tape.watch([x, kernel])
            y = function(x, kernel)
            total = tf.reduce_sum(tf.sin(y / 10))
        return y, *tape.gradient(total, [x, kernel])

    return run(x, kernel)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 2), (3, 10, 13), (1, 20, 20), (2, 21, 26)])
def test_it_equals_the_plain_convolution_and_so_do_its_gradients(shape):
    rng = np.random.default_rng(shape)
    x, kernel = (rng.standard_normal(s, np.float32) for s in ((*shape, 5), (3, 3, 5, 7)))

    def fast(x, kernel):
        return winograd.convolve(x, winograd.transform_kernel(kernel, shape[1] * shape[2]))

    expected = with_gradients(lambda x, kernel: tf.nn.conv2d(x, kernel, 1, "SAME"), x, kernel)
    for found, wanted in zip(with_gradients(fast, x, kernel), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=3e-5 * np.abs(wanted).max())


@pytest.mark.parametrize(
    ("training", "dtype", "plain"),
    [(True, "float32", False), (False, "float32", True), (True, "mixed_bfloat16", True)],
)
def test_a_block_uses_it_only_to_train_in_float32(training, dtype, plain):
    block = ConvBlock(Conv(8, 3, padding=1), dtype=dtype)
    block.build((None, 4, 4, 64))
    speed_up_training([block], convolve)
    graph = tf.function(block).get_concrete_function(tf.zeros((2, 4, 4, 64)), training=training)
    assert ("Conv2D" in {op.type for op in graph.graph.get_operations()}) == plain


def test_a_network_of_products_gives_the_same_heads():
    model = small_model(width=0.5, size=(320, 352))
    pixels = np.random.default_rng(0).uniform(0, 255, (2, *model.size, 3))
    weights = fold(model)
    products = as_products(model.plan, weights, model.size)
    assert {Product, Tiled} < {type(kernel) for kernel, _ in products.values()}
    assert {len(k.matrices) for k, _ in products.values() if isinstance(k, Tiled)} == {16, 36}
    # Without the biases of the outputs, which would hide the rest.
    for index in model.plan.yolos:
        for layers in weights, products:
            layers[index - 1] = layers[index - 1][0], layers[index - 1][1] * 0
    for found, wanted in zip(
        *(run_folded(model.plan, w, pixels) for w in (products, weights)), strict=True
    ):
        np.testing.assert_allclose(found, wanted, atol=1e-4 * np.abs(wanted).max())
