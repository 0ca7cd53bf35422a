import json
import shutil

import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import (
    CAT,
    TRUTH,
    contents,
    kinds,
    labelled,
    places,
    sizes,
    text,
    write,
    xml,
)
from tests.support import contents as files

DOG = ("dog", 1, 2, 30, 20)


@pytest.fixture
def both(tmp_path):
    write("yolo", tmp_path / "old")
    labelled(tmp_path / "new", *(f"{n}.jpg" for n in range(10)), boxes=[DOG, ("Cat", *CAT[1:])])
    return [tmp_path / "old", tmp_path / "new"]


def test_classes_join_by_name_and_each_part_keeps_its_splits(tmp_path, both):
    before, dataset = files(tmp_path), load_dataset(both)
    assert (dataset.format, dataset.class_names) == ("yolo+voc", ("café", "cat", "dog"))
    assert contents(dataset) == TRUTH | {f"{n}.jpg": [DOG, CAT] for n in range(10)}
    apart = [image for part in both for image in places(load_dataset(part), tmp_path)["val"]]
    assert (places(dataset, tmp_path)["val"], files(tmp_path)) == (sorted(apart), before)
    assert contents(load_dataset([load_dataset(both[0]), both[1]])) == contents(dataset)


def test_renaming_merging_and_dropping(both):
    dataset = load_dataset(both, rename={"cat": "pet", "dog": "pet"})
    assert dataset.class_names == ("café", "pet")
    assert contents(dataset)["0.jpg"] == [("pet", *DOG[1:]), ("pet", *CAT[1:])]
    dataset = load_dataset(both, rename={"cat": "dog", "dog": "cat"}, classes=["cat", "café"])
    assert dataset.class_names == ("cat", "café")
    found = contents(dataset)
    assert (found["0.jpg"], found["b é.jpg"]) == ([("cat", *DOG[1:])], [])


def test_a_box_with_two_merged_classes_counts_once(tmp_path):
    labelled(tmp_path, "a.jpg", boxes=[CAT, ("kitten", *CAT[1:])])
    assert contents(load_dataset(tmp_path, rename={"kitten": "cat"})) == {"a.jpg": [CAT]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rename": {"dogs": "pet"}}, "no class 'dogs' to rename. Did you mean 'dog'"),
        ({"rename": {"dog": " "}}, "new name"),
        ({"rename": {"dog": "pet"}, "classes": ["dog"]}, "no class 'dog' to keep"),
        ({"classes": []}, "one or more"),
    ],
)
def test_a_mistaken_name_is_refused(both, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(both, **options)


def test_the_same_photos_labelled_for_one_more_class(tmp_path):
    labelled(tmp_path / "cats", "train/a.jpg", "val/b.jpg")
    for file in shutil.copytree(tmp_path / "cats", tmp_path / "dogs").rglob("*.xml"):
        text(file, xml([DOG]))
    dataset = load_dataset([tmp_path / "cats", tmp_path / "dogs"])
    assert contents(dataset) == {"a.jpg": [CAT, DOG], "b.jpg": [CAT, DOG]}
    assert sizes(dataset) == {"train": 1, "val": 1}


def test_a_new_training_photo_that_an_old_part_validates_on_is_left_out(tmp_path):
    labelled(tmp_path, "old/train/a.jpg", "old/val/b.jpg", "new/train/c.jpg", "new/val/d.jpg")
    shutil.copy(tmp_path / "old/val/b.jpg", tmp_path / "new/train/c.jpg")
    dataset = load_dataset([tmp_path / "old", tmp_path / "new"])
    assert (sizes(dataset), kinds(dataset)[-1]) == ({"train": 1, "val": 2}, "train/val leak")


def test_splits_given_apart_stay_as_they_are(tmp_path):
    labelled(tmp_path, "train/a.jpg", "train/b.jpg", "valid/c.jpg")
    assert sizes(load_dataset([tmp_path / "train", tmp_path / "valid"])) == {"train": 2, "val": 1}


def test_the_command_line(cli, both, tmp_path):
    options = "--rename", "dog=pet", "--rename", "café=cup", "--classes", "pet", "cup"
    assert json.loads(cli("inspect", *both, *options, "--json")[1])["class_names"] == ["pet", "cup"]
    assert cli("records", *both, *options, "--out", tmp_path / "shards")[0] == 0
    assert load_dataset(tmp_path / "shards").class_names == ("pet", "cup")
    assert "inside the dataset" in cli("inspect", *both, "--out", both[1] / "pictures")[2]
    assert "OLD=NEW" in cli("inspect", *both, "--rename", "dog")[2]


def test_a_new_name_joins_the_class_that_is_spelled_alike(tmp_path):
    labelled(tmp_path, "a.jpg", boxes=[("Cat", *CAT[1:]), ("kitten", 1, 2, 9, 9)])
    assert load_dataset(tmp_path, rename={"kitten": "cat"}).class_names == ("Cat",)
    assert load_dataset(tmp_path, rename={"Cat": "cat"}).class_names == ("cat", "kitten")


def test_a_photo_in_the_folders_of_two_classes_has_the_boxes_of_both(tmp_path):
    dog = ("dog", 40, 10, 70, 35)
    labelled(tmp_path, "train/cat/a.jpg", "train/cat/b.jpg", "val/cat/c.jpg")
    labelled(tmp_path, "train/dog/a.jpg", "train/dog/b.jpg", boxes=[dog])
    shutil.copy(tmp_path / "train/cat/a.jpg", tmp_path / "train/dog")
    dataset = load_dataset(tmp_path)
    assert [sample.name for sample in dataset["train"]] == ["a.jpg", "b.jpg", "b.jpg"]
    assert (contents(dataset)["a.jpg"], kinds(dataset)) == ([CAT, dog], ["repeated image"])
    assert (dataset.files["images"], dataset["train"].left_out) == ((4, 1, 0), ())
