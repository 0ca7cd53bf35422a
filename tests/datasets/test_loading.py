import logging
import shutil

import pytest
from PIL import Image

from keras_yolov3.datasets.load import as_dataset, load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import contents, kinds, photo, samples, sizes, text, write, xml

CAT = ("cat", 10, 5, 30, 25)


def with_boxes(folder, boxes, head=""):
    text(write("voc", folder), xml(boxes, head))
    photo(folder / "a.jpg", 100, 100)
    return load_dataset(folder)


@pytest.mark.parametrize(
    ("box", "repaired", "action"),
    [
        ((10, 80, 50, 20), (10, 20, 50, 80), "corners swapped"),
        ((-9, 20, 50, 120), (0, 20, 50, 100), "box clipped"),
        ((10, 20, 10, 20), None, "box dropped"),
        ((90, 20, 130, 40), None, "box dropped"),
        ((10, "nan", 50, 60), None, "box dropped"),
        ((10, "", 50, 60), None, "box dropped"),
        ((0.1, 0.2, 0.5, 0.6), None, "box dropped"),
    ],
)
def test_a_flawed_box_is_repaired_or_dropped_and_reported(tmp_path, box, repaired, action):
    dataset = with_boxes(tmp_path, [CAT, ("cat", *box)])
    (problem,) = dataset.problems
    assert (problem.file, problem.line, problem.action) == (str(tmp_path / "a.xml"), 3, action)
    assert contents(dataset)["a.jpg"] == [CAT] + ([("cat", *repaired)] if repaired else [])


def test_a_hair_over_the_edge_is_clipped_without_a_word(tmp_path):
    dataset = with_boxes(tmp_path, [("cat", 50, 50, 100.4, 101)])
    assert (contents(dataset)["a.jpg"], dataset.problems) == ([("cat", 50, 50, 100, 100)], ())


def test_a_thousand_objects_are_all_kept(tmp_path):
    assert len(contents(with_boxes(tmp_path, [CAT] * 1000))["a.jpg"]) == 1000


def test_two_spellings_are_one_class_and_both_are_named(tmp_path):
    dataset = with_boxes(tmp_path, [CAT, ("Cat", *CAT[1:])])
    assert (dataset.class_names, contents(dataset)["a.jpg"]) == (("cat",), [CAT, CAT])
    assert "a.xml:3: 'Cat' is also spelled 'cat'" in str(dataset.problems[0])


@pytest.mark.parametrize(
    ("listed", "expected", "problems"),
    [("dog\nCAT", ("dog", "CAT"), 2), ("cat\nCat", ("cat", "Cat"), 0), ("dog", ("dog", "Cat"), 2)],
)
def test_a_class_list_settles_order_and_spelling(tmp_path, listed, expected, problems):
    text(tmp_path / "classes.txt", listed)
    dataset = with_boxes(tmp_path, [("Cat", *CAT[1:])])
    assert (dataset.class_names, kinds(dataset)) == (expected, ["class name"] * problems)


@pytest.mark.parametrize(("stated", "problems"), [(0, []), (100, []), (50, ["wrong size"])])
def test_the_size_is_the_images_own(tmp_path, stated, problems):
    head = f"<size><width>{stated}</width><height>{stated}</height></size>"
    dataset = with_boxes(tmp_path, [CAT], head)
    assert (samples(dataset)["a.jpg"].size, kinds(dataset)) == ((100, 100), problems)


def test_fractions_are_of_the_upright_image(tmp_path):
    text(write("yolo", tmp_path), "1 0.5 0.75 1 0.5")
    exif = Image.Exif()
    exif[0x0112] = 6
    photo(tmp_path / "a.jpg", 40, 80, exif=exif)
    assert contents(load_dataset(tmp_path))["a.jpg"] == [("cat", 0, 40, 40, 80)]


def test_the_hold_out_is_a_stable_fifth_and_is_announced(tmp_path, caplog):
    def held_out(numbers):
        for number in numbers:
            photo(tmp_path / f"{number}.jpg")
            text(tmp_path / f"{number}.xml", xml([CAT]))
        dataset = load_dataset(tmp_path)
        assert sum(sizes(dataset).values()) == numbers.stop
        return {sample.name for sample in dataset["val"]}

    assert len(held_out(range(2))) == 1
    with caplog.at_level(logging.INFO):
        first = held_out(range(100))
    assert f"{len(first)} training images are held out" in caplog.text
    later = held_out(range(100, 200))
    assert first == {name for name in later if int(name[:-4]) < 100}
    assert 30 <= len(later) <= 50


def test_a_copy_in_train_and_val_is_reported_but_a_namesake_is_not(tmp_path):
    write("voc", tmp_path / "train")
    write("voc", tmp_path / "valid")
    shutil.copy(tmp_path / "train" / "c.jpg", tmp_path / "valid" / "a.jpg")
    (problem,) = load_dataset(tmp_path).problems
    assert problem.file == str(tmp_path / "valid" / "a.jpg") and "as c.jpg" in problem.message


def test_two_formats_need_a_choice(tmp_path):
    write("voc", tmp_path)
    write("coco", tmp_path)
    with pytest.raises(InputError, match=r"voc .* coco .*--data-format"):
        load_dataset(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'coco'"):
        load_dataset(tmp_path, data_format="cocoa")
    dataset = as_dataset(tmp_path, data_format="coco")
    assert dataset.format == "coco" and as_dataset(dataset) is dataset


def test_nothing_usable_names_the_cause(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load_dataset(tmp_path / "absent")
    with pytest.raises(InputError, match="Found no annotations"):
        load_dataset(tmp_path)
    text(tmp_path / "a.xml", xml([CAT]))
    with pytest.raises(InputError, match=r"--images.*a\.xml"):
        load_dataset(tmp_path)
    text(tmp_path / "a.jpg", "not a photo")
    with pytest.raises(InputError, match=r"a\.jpg: is not a JPEG"):
        load_dataset(tmp_path)


def test_hidden_files_and_link_loops_are_passed_over(tmp_path):
    write("voc", tmp_path)
    text(tmp_path / "._a.xml", "\0\5")
    (tmp_path / "loop").symlink_to(tmp_path)
    dataset = load_dataset(tmp_path)
    assert (len(samples(dataset)), dataset.problems) == (3, ())
