import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.pipeline.examples import Example

OFF = {"flip": 0, "scale": 0, "shift": 0, "colour": 0, "mosaic": 0, "vertical_flip": 0}
ALL = {"flip": 0.5, "scale": 1, "shift": 0.3, "colour": 0.2, "mosaic": 0.5, "vertical_flip": 0.5}


def marked(rng):
    """A black photo with one red box."""
    height, width = rng.integers(70, 97), rng.integers(70, 129)
    (x, y), (w, h) = rng.integers(0, 30, 2), rng.integers(12, 40, 2)
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[y : y + h, x : x + w, 0] = 200
    return Example(pixels, np.float32([[x, y, x + w, y + h]]), np.int32([1]))


@pytest.mark.parametrize(
    "settings", [*({**OFF, key: ALL[key]} for key in ALL), ALL], ids=[*ALL, "all"]
)
@given(seed=st.integers(0, 2**31))
def test_boxes_follow_their_pixels(settings, seed):
    rng = np.random.default_rng(seed)
    batch = Augmentation(**settings)([marked(rng) for _ in range(4)], (96, 128), rng)
    for pixels, boxes, labels in batch:
        assert pixels.shape == (96, 128, 3)
        assert labels.tolist() == [1] * len(boxes)
        red = pixels[..., 0].astype(int) - pixels[..., 1] > 50
        for x1, y1, x2, y2 in boxes:
            assert red[int(y1 + 1.5) : int(y2 - 0.5), int(x1 + 1.5) : int(x2 - 0.5)].all()
        if len(boxes) and not settings["mosaic"]:
            ys, xs = np.nonzero(red)
            np.testing.assert_allclose(
                boxes[0], [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1.1
            )


def test_margins_stay_grey_however_the_colours_change():
    example = Example(np.zeros((8, 8, 3), np.uint8), np.zeros((0, 4), np.float32), np.int32([]))
    batch = Augmentation(colour=1)([example] * 50, (64, 64), np.random.default_rng(0))
    assert {np.median(view.pixels) for view in batch} <= {127, 128, 129}


def test_a_mirror_is_exact():
    pixels = np.random.default_rng(0).integers(0, 256, (32, 64, 3), np.uint8)
    example = Example(pixels, np.float32([[4, 5, 20, 30]]), np.int32([0]))
    (found,) = Augmentation(**OFF | {"flip": 1})([example], (32, 64), np.random.default_rng(0))
    np.testing.assert_array_equal(found.pixels, pixels[:, ::-1])
    assert found.boxes.tolist() == [[44, 5, 60, 30]]


@given(seed=st.integers(0, 2**31))
def test_a_turned_ellipse_keeps_a_tight_box(seed):
    pixels = cv2.ellipse(np.zeros((96, 128, 3), np.uint8), ((70, 44), (50, 20), 0), (200, 0, 0), -1)
    example = Example(pixels, np.float32([[45, 34, 96, 55]]), np.int32([0]))
    turn = Augmentation(vertical_flip=0.5, rotate=180, shift=0.05)
    (found,) = turn([example], (96, 128), np.random.default_rng(seed))
    ys, xs = np.nonzero(found.pixels[..., 0].astype(int) - found.pixels[..., 1] > 70)
    bounds = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
    np.testing.assert_allclose(found.boxes[0], bounds, atol=1.6)


@pytest.mark.parametrize(("whole", "least", "most"), [(None, 0, 10), ((600, 800), 60, 80)])
def test_most_crops_are_put_over_an_object(whole, least, most):
    pixels = np.zeros((600, 800, 3), np.uint8)
    pixels[400:410, 200:210] = 255
    example = Example(pixels, np.float32([[200, 400, 210, 410]]), np.int32([0]))
    crops = Augmentation(colour=0)([example] * 100, (64, 64), np.random.default_rng(0), whole)
    assert least <= sum(len(crop.labels) for crop in crops) <= most
    for crop in crops:
        for x, y in crop.boxes.reshape(-1, 2, 2).mean(axis=1).astype(int):
            assert crop.pixels[y, x].min() > 200


def test_a_crop_shows_grey_only_where_detection_has_margins():
    corner = Example(np.zeros((100, 160, 3), np.uint8), np.float32([[0, 0, 9, 9]]), np.int32([0]))
    changes = Augmentation(scale=0, colour=0, shift=0.3)
    crops = changes([corner] * 50, (64, 64), np.random.default_rng(0), whole=(110, 160))
    assert max((crop.pixels[:, 32, 1] > 64).sum() for crop in crops) == 5
    assert max((crop.pixels[32, :, 1] > 64).sum() for crop in crops) == 0


def test_crops_reach_a_photos_very_corner():
    pixels = np.zeros((200, 200, 3), np.uint8)
    pixels[0, 0, 0] = pixels[100, 100, 1] = 255
    empty = Example(pixels, np.zeros((0, 4), np.float32), np.int32([]))
    changes = Augmentation(flip=0, scale=0, colour=0, shift=0)
    crops = changes([empty] * 1000, (64, 64), np.random.default_rng(0), whole=(200, 200))
    corner, middle, _ = np.sum([crop.pixels.any(axis=(0, 1)) for crop in crops], axis=0)
    assert corner > middle / 5
