import json

import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import (
    TRUTH,
    coco_content,
    contents,
    photo,
    samples,
    text,
    write,
)


@pytest.mark.parametrize("given", ["", "annotations"])
def test_the_official_layout(tmp_path, given):
    for split in ("train2017", "val2017"):
        text(tmp_path / "annotations" / f"instances_{split}.json", json.dumps(coco_content()))
        text(tmp_path / "annotations" / f"captions_{split}.json", '{"images": []}')
        for name in TRUTH:
            photo(tmp_path / split / name)
    dataset = load_dataset(tmp_path / given)
    assert {sample.image.parent.name for sample in dataset["val"]} == {"val2017"}
    assert (contents(dataset), dataset.problems) == (TRUTH, ())


def test_odd_ids_crowds_areas_and_roboflows_parent_class(tmp_path):
    content = coco_content()
    content["images"][0]["id"] = "first"
    content["images"][1]["id"] = content["annotations"][2]["image_id"] = 2**40
    content["annotations"][0] |= {"image_id": "first", "iscrowd": 1, "area": 7}
    content["annotations"][1] |= {"image_id": "first"}
    content["categories"][0]["supercategory"] = "things"
    content["categories"].append({"id": 0, "name": "things"})
    dataset = load_dataset(text(write("coco", tmp_path), json.dumps(content)))
    first = samples(dataset)["a.jpg"]
    assert (contents(dataset), dataset.class_names) == (TRUTH, ("café", "cat"))
    assert (first.crowd.tolist(), first.areas.tolist()) == ([True, False], [7, 30.5 * 25])


@pytest.mark.parametrize("flaw", [{"image_id": 77}, {"category_id": 77}, {"bbox": [77]}])
def test_a_bad_annotation_is_reported_by_id(tmp_path, flaw):
    content = coco_content()
    content["annotations"][1] |= flaw
    (problem,) = load_dataset(text(write("coco", tmp_path), json.dumps(content))).problems
    assert "annotation 1 " in problem.message and "77" in problem.message


def test_deep_nesting_is_refused(tmp_path):
    text(tmp_path / "deep.json", '{"images": [], "info": ' + "[" * 100_000)
    with pytest.raises(InputError, match="is not COCO JSON"):
        load_dataset(tmp_path)


def test_namesakes_need_the_images_option(tmp_path):
    file = text(tmp_path / "boxes.json", json.dumps(coco_content()))
    for name in TRUTH:
        photo(tmp_path / "day" / name)
        photo(tmp_path / "night" / name)
    with pytest.raises(InputError, match=r"may be .*day.* or .*night.*--images"):
        load_dataset(file)
    assert load_dataset(file, images=tmp_path / "night")["train"][0].image.parent.name == "night"


def test_a_missing_image_is_not_replaced_by_another_folders(tmp_path):
    content = coco_content()
    content["images"][0]["file_name"] = "night/a.jpg"
    (tmp_path / "night").mkdir()
    dataset = load_dataset(text(write("coco", tmp_path), json.dumps(content)))
    assert [problem.kind for problem in dataset.problems] == ["missing image"]


def test_a_crowd_mark_with_a_decimal_point(tmp_path):
    content = coco_content()
    for item, mark in zip(content["annotations"], [1.0, 0.0, 0.0], strict=True):
        item["iscrowd"] = mark
    dataset = load_dataset(text(write("coco", tmp_path), json.dumps(content)))
    assert samples(dataset)["a.jpg"].crowd.tolist() == [True, False]
