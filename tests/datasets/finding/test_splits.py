import json

import pytest

from keras_yolov3.datasets.load import load_dataset
from tests.datasets.readers.formats import (
    CAT,
    coco_content,
    kinds,
    labelled,
    photo,
    places,
    sizes,
    text,
    xml,
)


@pytest.mark.parametrize(
    "splits",
    [
        {"train/val": "train", "train/bus": "train", "val/train": "val", "val/test": "val"},
        {"train/blood test": "train", "valid/blood test": "val", "extra": "train"},
        {"WIDER_train": "train", "WIDER_val": "val", "WIDER_test": "test"},
        {"train/train": "train", "train/val": "val", "test": "test"},
        {"bus/train": "train", "bus/val": "val", "train/train": "train", "train/val": "val"},
        {"obj_train_data": "train", "obj_Validation_data": "val"},
        {"TrainImages": "train", "ValImages": "val"},
    ],
)
def test_only_a_folder_in_a_splits_place_names_one(tmp_path, splits):
    labelled(tmp_path, *(f"{folder}/a.jpg" for folder in splits))
    found = places(load_dataset(tmp_path), tmp_path)
    assert {image[:-6]: split for split in found for image in found[split]} == splits


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        (["blood test", "urine"], ["cat"]),
        (["blood test", "urine test"], ["cat"]),
        (["bus", "train", "test"], ["bus", "train", "test"]),
        (["blood test", "train"], ["blood test", "train"]),
    ],
)
def test_class_folders_name_none(tmp_path, folders, classes):
    boxes = [(name, *CAT[1:]) for name in classes]
    labelled(tmp_path, *(f"{folder}/a.jpg" for folder in folders), boxes=boxes)
    assert list(load_dataset(tmp_path)) == ["train", "val"]


@pytest.mark.parametrize(
    ("lists", "problems"),
    [
        ({"Main/Train": "a sub/a", "Main/Validation": "c"}, []),
        ({"Main/default": "a sub/a c", "Main/val": "c.jpg"}, []),
        ({"train": "a sub/a", "val": "c"}, []),
        ({"../train": "a sub/a", "../valid": "JPEGImages/c.jpg"}, []),
        ({"Main/val": "c"}, []),
        ({"Main/train": "a sub/a", "Main/val": "c", "Main/train_val": "a\t-1"}, []),
        ({"Main/train": "a sub/a", "Main/val": "c", "Main/hard": "a"}, ["unused file"]),
        ({"Main/train": "a sub/a c", "Main/val": "c"}, ["train/val leak"]),
    ],
)
def test_any_split_list_is_used_or_reported(tmp_path, lists, problems):
    for name in "a", "sub/a", "c":
        photo(tmp_path / "JPEGImages" / f"{name}.jpg")
        text(tmp_path / "Annotations" / f"{name}.xml", xml([CAT]))
    (tmp_path / "ImageSets").mkdir()
    for name, members in lists.items():
        text(tmp_path / "ImageSets" / f"{name}.txt", members.replace(" ", "\n"))
    for path in tmp_path, tmp_path / "Annotations":
        dataset = load_dataset(path)
        found = places(dataset, tmp_path / "JPEGImages")
        assert (found, kinds(dataset)) == (
            {"train": ["a.jpg", "sub/a.jpg"], "val": ["c.jpg"]},
            problems,
        )


@pytest.mark.parametrize("indexes", [["train", "trainval", "val"], ["trainval", "val"]])
def test_a_trainval_index_adds_nothing_of_val(tmp_path, indexes):
    members = {"train": "ab", "val": "c", "trainval": "abc"}
    for name in "abc":
        photo(tmp_path / "images" / f"{name}.jpg")
    for index in indexes:
        content = coco_content({f"{name}.jpg": [CAT] for name in members[index]})
        text(tmp_path / f"{index}.json", json.dumps(content))
    dataset = load_dataset(tmp_path)
    assert (sizes(dataset), dataset.problems) == ({"train": 2, "val": 1}, ())


def test_a_test_list_does_not_take_the_namesakes_in_train(tmp_path):
    """KITTI numbers `training/` and `testing/` alike, and only the first has labels."""
    labelled(tmp_path, "training/0.jpg", "training/1.jpg")
    photo(tmp_path / "testing/0.jpg")
    for split, names in {"train": "0", "val": "1", "test": "0\n1\n2"}.items():
        text(tmp_path / f"ImageSets/{split}.txt", names)
    dataset = load_dataset(tmp_path)
    assert places(dataset, tmp_path) == {"train": ["training/0.jpg"], "val": ["training/1.jpg"]}
    assert kinds(dataset) == ["unused file", "unlabelled image"]


@pytest.mark.parametrize("form", ["autosplit_{}.txt", "{}_list.txt"])
def test_lists_with_longer_names_count_in_company(tmp_path, form):
    labelled(tmp_path, "images/a.jpg", "images/b.jpg")
    text(tmp_path / form.format("train"), "./images/a.jpg")
    text(tmp_path / form.format("val"), "./images/b.jpg")
    found = places(load_dataset(tmp_path), tmp_path)
    assert found == {"train": ["images/a.jpg"], "val": ["images/b.jpg"]}


def test_lists_for_classes_are_reported_if_there_are_no_others(tmp_path):
    labelled(tmp_path, "a.jpg", "b.jpg")
    text(tmp_path / "ImageSets/Main/cat_train.txt", "a.jpg 1")
    text(tmp_path / "ImageSets/Main/cat_val.txt", "b.jpg 1")
    assert kinds(load_dataset(tmp_path)) == ["unused file"] * 2


def test_images_with_no_split_beside_splits_are_shown(tmp_path):
    labelled(tmp_path, "train/a.jpg", "val/b.jpg", "eval/c.jpg", "eval/d.jpg")
    choices = load_dataset(tmp_path).choices
    assert "2 images of 'eval' have no split, and are put in train." in choices
