import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_yolov3.errors import InputError
from keras_yolov3.files.images import read_input
from keras_yolov3.geometry.resize import Placement, fit_size, parse_size


@pytest.mark.parametrize("mode", ["letterbox", "stretch"])
def test_a_1080p_box_lands_on_its_pixels_and_returns(mode):
    photo, box = np.zeros((1080, 1920, 3), np.uint8), np.float32([[300, 500, 1200, 900]])
    photo[500:900, 300:1200] = 255
    pixels, placement = read_input(photo, (416, 416), mode)
    ys, xs = np.nonzero(pixels[..., 0] > 200)
    moved = placement.to_input(box)
    np.testing.assert_allclose(moved[0], [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1)
    np.testing.assert_allclose(placement.to_photo(moved), box, atol=0.01)


@given(st.integers(1, 9000), st.integers(1, 9000))
def test_a_letterbox_fills_one_side_and_keeps_the_shape(height, width):
    inner = Placement.of((height, width), (320, 416), "letterbox").inner
    scale = min(320 / height, 416 / width)
    assert inner == pytest.approx((max(1, height * scale), max(1, width * scale)), abs=0.5001)


@pytest.mark.parametrize(
    ("photos", "size"),
    [([(480, 640)], (320, 416)), ([(1920, 1080)], (416, 256)), ([(3, 4), (4, 3)], (416, 416))],
)
def test_the_short_side_fits_the_photos(photos, size):
    assert fit_size(np.array(photos * 5), 416) == size


def test_sizes_as_people_type_them():
    assert parse_size("320X416") == parse_size("320 × 416") == parse_size([320, 416]) == (320, 416)
    assert parse_size(64) == (64, 64)


@pytest.mark.parametrize("size", [400, "320x400", 0, "-32", "big", "32x32x32", 32000])
def test_a_bad_size_is_named(size):
    with pytest.raises(InputError, match=str(size)):
        parse_size(size)
