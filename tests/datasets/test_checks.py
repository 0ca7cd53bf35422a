import numpy as np
import pytest
from PIL import Image

from keras_yolov3.datasets.checks import check_images
from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import sizes, write


def cut_off(path, image_format="JPEG"):
    noise = np.random.default_rng(0).integers(0, 255, (40, 80, 3), np.uint8)
    Image.fromarray(noise).save(path, image_format)
    path.write_bytes(path.read_bytes()[:-500])


@pytest.fixture
def folder(tmp_path):
    write("voc", tmp_path / "train")
    write("voc", tmp_path / "val")
    return tmp_path


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "BMP"])
def test_an_image_with_a_sound_header_and_half_its_pixels_is_left_out(folder, image_format):
    cut_off(folder / "train" / "a.jpg", image_format)
    dataset = load_dataset(folder)
    checked = check_images(dataset)
    assert (sizes(dataset), sizes(checked)) == ({"train": 3, "val": 3}, {"train": 2, "val": 3})
    assert [problem.file for problem in checked.problems] == [str(folder / "train" / "a.jpg")]


def test_a_split_with_no_sound_image_names_the_first(folder):
    for image in (folder / "val").glob("*.jpg"):
        cut_off(image)
    with pytest.raises(InputError, match=r"None of the 3 val images.*val.a\.jpg"):
        check_images(load_dataset(folder))


def test_labels_alone_load_but_do_not_pass(tmp_path):
    write("coco", tmp_path)
    for image in list(tmp_path.glob("*.jpg")):
        image.unlink()
    dataset = load_dataset(tmp_path)
    with pytest.raises(InputError, match=r"'a\.jpg'.*--images"):
        check_images(dataset)
