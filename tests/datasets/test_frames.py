import numpy as np
import pytest
from PIL import Image

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import read_photo
from tests.datasets.readers.formats import contents, labelled, samples, text, xml


def size(height, width):
    return f"<size><width>{width}</width><height>{height}</height></size>"


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("scale", [1, 3])
def test_boxes_on_the_stored_pixels_turn_with_them(tmp_path, orientation, scale):
    pixels, exif = np.zeros((64, 96), np.uint8), Image.Exif()
    pixels[8:32, 12:36], exif[0x0112] = 255, orientation
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    box = [corner * scale for corner in (12, 8, 36, 32)]
    text(tmp_path / "a.xml", xml([("cup", *box)], size(64 * scale, 96 * scale)))
    ys, xs = np.nonzero(read_photo(tmp_path / "a.png")[..., 0])
    found = contents(load_dataset(tmp_path))["a.png"]
    assert found == [("cup", xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)]
    assert orientation != 6 or found == [("cup", 32, 12, 56, 36)]


@pytest.mark.parametrize(
    ("stated", "telling", "expected"),
    [
        ((80, 160), (100, 10, 140, 70), (5, 2, 10, 6)),  # beyond the photo, which has shrunk
        ((160, 160), (10, 100, 20, 150), (5, 1, 10, 3)),
        ((20, 40), (50, 10, 70, 30), (10, 4, 20, 12)),  # beyond the stated size, which is wrong
        ((80, 40), (50, 10, 70, 30), (10, 4, 20, 12)),  # its sides are swapped
    ],
)
def test_one_photos_boxes_tell_for_the_others(tmp_path, stated, telling, expected):
    labelled(tmp_path, "a.jpg", boxes=[("cat", *telling)], head=size(*stated))
    labelled(tmp_path, "b.jpg", boxes=[("cat", 10, 4, 20, 12)], head=size(*stated))
    assert contents(load_dataset(tmp_path))["b.jpg"] == [("cat", *expected)]


@pytest.mark.parametrize(("stated", "scale"), [((20, 40), 2), ((80, 160), 1)])
def test_many_boxes_in_the_shared_corner_are_on_the_smaller_size(tmp_path, stated, scale):
    boxes = [("cat", n, 2, n + 9, 18) for n in range(30)]
    labelled(tmp_path, "a.jpg", boxes=boxes, head=size(*stated))
    found = samples(load_dataset(tmp_path))["a.jpg"].boxes
    assert found.tolist() == [[corner * scale for corner in box[1:]] for box in boxes]


def test_without_evidence_it_stops_and_the_option_settles_it(tmp_path):
    labelled(tmp_path, "a.jpg", boxes=[("cat", 10, 4, 20, 12)], head=size(20, 40))
    with pytest.raises(InputError, match=r"a\.xml.*--wrong-size scale.*--wrong-size keep"):
        load_dataset(tmp_path)
    for choice, box in ("scale", (20, 8, 40, 24)), ("keep", (10, 4, 20, 12)):
        assert contents(load_dataset(tmp_path, wrong_size=choice))["a.jpg"] == [("cat", *box)]
