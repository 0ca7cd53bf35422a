import numpy as np
import pytest

from keras_yolov3.inference import fonts
from keras_yolov3.inference.drawing import draw_boxes


def caption(name):
    pixels, box = np.zeros((64, 96, 3), np.uint8), np.array([[4.0, 20, 90, 60]])
    return draw_boxes(pixels, box, np.array([7]), [name], np.array([0.9]))


@pytest.fixture(autouse=True)
def forget_fonts():
    yield
    fonts.font_with.cache_clear()


def test_chinese_names_are_written_in_a_system_font(need):
    need(fonts.legible("杯子", 7, 12)[0] == "杯子", "a Chinese font, such as fonts-wqy-microhei")
    assert len({caption(name).tobytes() for name in ("杯子", "汽车", "7")}) == 3


def test_with_no_such_font_the_class_has_its_number(monkeypatch):
    monkeypatch.setattr(fonts, "system_fonts", list)
    np.testing.assert_array_equal(caption("杯子"), caption("7"))
    assert (caption("café") != caption("7")).any()
