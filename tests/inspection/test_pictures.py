import io

import numpy as np

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.inference.drawing import class_colour
from keras_yolov3.inspection.pictures import box_sizes, class_balance, contact_sheet
from keras_yolov3.pipeline.examples import CROWD, Example
from tests.datasets.readers.formats import text, write


def test_bars_count_boxes_and_names_stay_text(tmp_path):
    write("yolo", tmp_path / "train")
    text(tmp_path / "train" / "classes.txt", "$\\nope{$\ncat")
    figure = class_balance(load_dataset(tmp_path))
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["cat", "$\\nope{$"]
    assert sum(bars.datavalues for bars in axes.containers).tolist() == [2, 1]


def test_box_sizes_are_width_across_and_height_up():
    boxes, anchors = (
        box_sizes(np.array([[40.0, 10.0]] * 3), np.zeros(3, int), (64, 64)).axes[0].collections
    )
    assert boxes.get_offsets().tolist() == [[40, 10]] * 3
    assert [40, 10] in anchors.get_offsets().tolist()


def test_each_tile_has_its_own_boxes():
    black, box = np.zeros((64, 64, 3), np.uint8), np.array([[8, 30, 50, 60]], np.float32)
    examples = [Example(black, box, np.array([label])) for label in (0, 1, CROWD)]
    sheet = contact_sheet(examples, ["a", "b"])
    assert [sheet.getpixel((x, 60)) for x in (30, 98)] == [class_colour(0), class_colour(1)]
