import logging
import shutil

import pytest
from PIL import Image

from keras_yolov3.datasets.load import as_dataset, load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import (
    CAT,
    contents,
    kinds,
    labelled,
    photo,
    places,
    samples,
    sizes,
    text,
    write,
    xml,
)

OTHER = ("cat", 40, 5, 60, 25)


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
        ((10, 20, 11, 21), (10, 20, 11, 21), "box kept"),
        (CAT[1:], None, "counted once"),
    ],
)
def test_a_flawed_box_is_repaired_or_dropped_and_reported(tmp_path, box, repaired, action):
    dataset = with_boxes(tmp_path, [CAT, ("cat", *box)])
    (problem,) = dataset.problems
    assert (problem.file, problem.line, problem.action) == (str(tmp_path / "a.xml"), 3, action)
    assert contents(dataset)["a.jpg"] == [CAT] + ([("cat", *repaired)] if repaired else [])


@pytest.mark.parametrize(
    "box",
    [
        ("cat", 90, 20, 130, 40),
        ("cat", 10, "nan", 50, 60),
        ("cat", 10, "", 50, 60),
        ("cat", 0.1, 0.2, 0.5, 0.6),
        ("", 10, 20, 50, 60),
    ],
)
def test_a_photo_that_loses_an_object_is_left_out(tmp_path, box):
    dataset = with_boxes(tmp_path, [CAT, box])
    (problem,) = dataset.problems
    assert (problem.file, problem.line, problem.action) == (
        str(tmp_path / "a.xml"),
        3,
        "image left out",
    )
    assert (set(contents(dataset)), dataset.files["images"]) == ({"b é.jpg", "c.jpg"}, (2, 1, 0))
    assert [image for name in dataset for image in dataset[name].left_out] == [
        str(tmp_path / "a.jpg")
    ]


def test_a_hair_over_the_edge_is_clipped_without_a_word(tmp_path):
    dataset = with_boxes(tmp_path, [("cat", 50, 50, 100.4, 101)])
    assert (contents(dataset)["a.jpg"], dataset.problems) == ([("cat", 50, 50, 100, 100)], ())


def test_a_thousand_objects_are_all_kept(tmp_path):
    boxes = [("cat", n % 50, n // 50, 80, 80) for n in range(1000)]
    assert contents(with_boxes(tmp_path, boxes))["a.jpg"] == boxes


def test_two_spellings_are_one_class_and_both_are_named(tmp_path):
    dataset = with_boxes(tmp_path, [CAT, ("Cat", *OTHER[1:])])
    assert (dataset.class_names, contents(dataset)["a.jpg"]) == (("cat",), [CAT, OTHER])
    assert "a.xml:3: 'Cat' is also spelled 'cat'" in str(dataset.problems[0])


@pytest.mark.parametrize(
    ("listed", "expected", "problems"),
    [("dog\nCAT", ("dog", "CAT"), 2), ("cat\nCat", ("cat", "Cat"), 0), ("dog", ("dog", "Cat"), 2)],
)
def test_a_class_list_settles_order_and_spelling(tmp_path, listed, expected, problems):
    text(tmp_path / "classes.txt", listed)
    dataset = with_boxes(tmp_path, [("Cat", *CAT[1:])])
    assert (dataset.class_names, kinds(dataset)) == (expected, ["class name"] * problems)


@pytest.mark.parametrize(("stated", "problems"), [(0, []), (100, []), (20, ["wrong size"])])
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


def test_namesakes_are_held_out_apart_and_a_later_folder_moves_none(tmp_path):
    labelled(tmp_path, *(f"{n:03}/img.jpg" for n in range(100)))
    first = places(load_dataset(tmp_path), tmp_path)["val"]
    labelled(tmp_path, *(f"{n:03}/img.jpg" for n in range(100, 120)))
    assert 12 <= len(first) <= 28
    assert places(load_dataset(tmp_path), tmp_path)["val"][: len(first)] == first


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_copy_is_left_out_of_train_but_a_namesake_is_not(tmp_path, split):
    labelled(tmp_path, "train/a.jpg", "train/c.jpg", "val/a.jpg", "test/a.jpg")
    shutil.copy(tmp_path / "train" / "c.jpg", tmp_path / split / "a.jpg")
    dataset = load_dataset(tmp_path)
    (problem,) = dataset.problems
    assert problem.file == str(tmp_path / split / "a.jpg") and "as c.jpg" in problem.message
    assert places(dataset, tmp_path) == {
        name: [f"{name}/a.jpg"] for name in ("train", "val", "test")
    }


def test_a_leak_that_is_all_of_train_stays(tmp_path):
    labelled(tmp_path, "train/a.jpg")
    shutil.copytree(tmp_path / "train", tmp_path / "val")
    dataset = load_dataset(tmp_path)
    assert (sizes(dataset), kinds(dataset)) == ({"train": 1, "val": 1}, ["train/val leak"])


@pytest.mark.parametrize(
    ("names", "apart"),
    [
        *[(pair, True) for pair in [("A", "a"), ("1_1", "11"), ("bB", "bb"), ("big_A", "big_a")]],
        *[(pair, False) for pair in [("red_car", "Red car"), ("pottedplant", "potted plant")]],
    ],
)
def test_only_names_that_are_plainly_one_are_merged(tmp_path, names, apart):
    labelled(tmp_path, "a.jpg", boxes=[(names[0], *CAT[1:]), (names[1], *OTHER[1:])])
    assert len(load_dataset(tmp_path).class_names) == 1 + apart


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("photos.zip", "PK", "archive.*Unpack"),
        (
            "tasks.json",
            '[{"annotations": [{"result": [{"from_name": "a"}]}]}]',
            "Label Studio.*COCO",
        ),
        ("via.json", '{"a.jpg1": {"regions": [{"shape_attributes": {}}]}}', "VGG"),
        ("1-asset.json", '{"asset": {}, "regions": []}', "VoTT.*CSV"),
        ("a.json", '{"objects": [{"classTitle": "cat"}]}', "Supervisely"),
        ("default.json", '{"categories": {}, "items": [{"annotations": []}]}', "Datumaro"),
        ("boxes.xlsx", "PK", "spreadsheet.*CSV"),
        ("gt.txt", "1,1,912,484,97,109,0,7,1", "MOT"),
    ],
)
def test_what_is_known_but_not_read_is_named(tmp_path, name, content, named):
    for path in text(tmp_path / name, content), tmp_path:
        with pytest.raises(InputError, match=named):
            load_dataset(path)


def test_the_originals_of_a_conversion_are_named_and_passed_over(tmp_path):
    write("labelme", tmp_path)
    write("yolo", tmp_path)
    dataset = load_dataset(tmp_path)
    assert (dataset.format, kinds(dataset)) == ("yolo", ["other format"])
    assert load_dataset(tmp_path, data_format="labelme").problems == ()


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
