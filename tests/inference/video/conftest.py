import cv2
import numpy as np
import pytest

import keras_yolov3 as yolo


@pytest.fixture(scope="session")
def model(run):
    return run / "model.tflite"


@pytest.fixture(scope="session")
def detector(model):
    return yolo.Detector(model)


@pytest.fixture(scope="session")
def texture():
    """200 frames that each take some hundreds of bytes."""
    noise = np.random.default_rng(0).integers(0, 255, (144, 800, 3), np.uint8)
    blurred = cv2.GaussianBlur(noise, (0, 0), 1)
    return [blurred[:, 3 * n : 3 * n + 176] for n in range(200)]
