import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import MAX_LABEL_BYTES
from tests.datasets.readers.formats import (
    CAT,
    contents,
    kinds,
    photo,
    samples,
    sizes,
    text,
    write,
    xml,
)


def test_tag_order_fractions_parts_and_difficult(tmp_path):
    photo(tmp_path / "a.jpg", 100, 100)
    box = "<bndbox><ymax>60</ymax><xmin>1</xmin><ymin>45.7</ymin><xmax>9</xmax></bndbox>"
    text(
        tmp_path / "a.xml",
        f"<annotation><object><part><name>hand</name>{box}</part><name>person</name>{box}</object>"
        f"<object><name>person</name><difficult>1</difficult>{box}</object></annotation>",
    )
    dataset = load_dataset(tmp_path)
    assert contents(dataset) == {"a.jpg": [("person", 1, 45.7, 9, 60)] * 2}
    assert samples(dataset)["a.jpg"].difficult.tolist() == [False, True]


def test_a_wrong_filename_loses_to_the_files_own_name(tmp_path):
    write("voc", tmp_path)
    text(tmp_path / "a.xml", xml([CAT], "<filename>c.jpg</filename>"))
    found = contents(load_dataset(tmp_path))
    assert (found["a.jpg"], found["c.jpg"]) == ([CAT], [])


@pytest.mark.parametrize(
    "lists", [{"train": "a b"}, {"trainval": "a b c"}, {"train": "a b", "trainval": "a b c"}]
)
def test_trainval_repeats_no_image(tmp_path, lists):
    for name in "abcd":
        photo(tmp_path / "JPEGImages" / f"{name}.jpg")
        text(tmp_path / "Annotations" / f"{name}.xml", xml([CAT]))
    for name, members in (lists | {"val": "c"}).items():
        text(tmp_path / "ImageSets" / "Main" / f"{name}.txt", members.replace(" ", "\n"))
    dataset = load_dataset(tmp_path)
    assert (sizes(dataset), kinds(dataset)) == ({"train": 2, "val": 1}, ["unused file"])


def test_namesakes_stay_in_their_own_split(tmp_path):
    for split in ("train", "validation"):
        photo(tmp_path / "images" / split / "1.jpg")
        text(tmp_path / "annotations" / split / "1.xml", xml([CAT]))
    photo(tmp_path / "images" / "train" / "2.jpg")
    text(tmp_path / "annotations" / "validation" / "2.xml", xml([CAT]))
    dataset = load_dataset(tmp_path)
    assert [s.image for s in dataset["val"]] == [tmp_path / "images" / "validation" / "1.jpg"]
    assert kinds(dataset) == ["missing image", "unlabelled image"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>', "entities"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "c.xml">]><annotation>&x;</annotation>', "entities"),
        ("<annotation>\n<object>", "line 2"),
        ("<annotation>" + "<a>" * 20_000, "XML"),
        ("<annotations/>", "<annotations>"),
        (" " * (MAX_LABEL_BYTES + 1), "over the limit"),
    ],
    ids=["entity", "external entity", "cut off", "deep", "CVAT", "huge"],
)
def test_a_bad_file_is_reported_and_the_rest_are_read(tmp_path, content, cause):
    file = text(write("voc", tmp_path), content)
    dataset = load_dataset(tmp_path)
    (problem,) = dataset.problems
    assert problem.file == str(file) and cause in problem.message
    assert set(samples(dataset)) == {"b é.jpg", "c.jpg"}


def test_a_declared_encoding_is_read_and_an_undeclared_one_is_named(tmp_path):
    photo(tmp_path / "a.jpg")
    content = xml([("杯子", *CAT[1:])]).encode("gb2312")
    (tmp_path / "a.xml").write_bytes(b'<?xml version="1.0" encoding="gb2312"?>' + content)
    assert load_dataset(tmp_path).class_names == ("杯子",)
    (tmp_path / "a.xml").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.xml: is not UTF-8 text at line 2"):
        load_dataset(tmp_path)


def test_objects_in_a_wrapper_are_not_lost(tmp_path):
    photo(tmp_path / "a.jpg")
    text(tmp_path / "a.xml", xml([CAT], "<objects>").replace("</object>", "</object></objects>"))
    assert contents(load_dataset(tmp_path)) == {"a.jpg": [CAT]}


def test_an_object_with_no_box_is_named(tmp_path):
    photo(tmp_path / "a.jpg")
    text(tmp_path / "a.xml", xml([CAT]).replace("bndbox", "robndbox"))
    with pytest.raises(InputError, match=r"a\.xml:2: the 'cat' object has no <bndbox>"):
        load_dataset(tmp_path)
