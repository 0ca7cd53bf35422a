import numpy as np
import pytest

import keras_yolov3 as yolo
from tests.support import small_model


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-4), ("mixed_bfloat16", 0.05)])
def test_frozen_blocks_give_the_same_when_they_are_folded(run, dtype, error):
    trained = yolo.load_model(run)
    model = small_model(trained.class_names, width=0.25, dtype=dtype)
    model.copy_weights(trained)
    model.trainable = False
    model.compile()
    pixels = np.random.default_rng(0).integers(0, 255, (2, 96, 128, 3), np.uint8)
    for found, expected in zip(model(pixels, training=True), trained(pixels), strict=True):
        np.testing.assert_allclose(found, expected, atol=error * np.ptp(expected))
