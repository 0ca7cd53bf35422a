import json
import shutil

import pytest

from keras_yolov3.datasets.load import load_dataset
from tests.datasets.readers.formats import (
    CAT,
    CLASSES,
    INDEXES,
    ONE_AN_IMAGE,
    coco_content,
    contents,
    kinds,
    labelled,
    photo,
    places,
    text,
    xml,
)


def index(path, *names, data_format="coco"):
    suffix, content = INDEXES[data_format]
    return text(path.with_suffix(suffix), content({name: [CAT] for name in names}, CLASSES))


@pytest.mark.parametrize("data_format", ["coco", "csv"])
@pytest.mark.parametrize("where", ["{}/boxes", "{}_boxes"])
@pytest.mark.parametrize("is_labelled", [True, False])
def test_a_namesake_in_train_never_stands_in(tmp_path, data_format, where, is_labelled):
    for name in "train/1.jpg", "train/2.jpg", "valid/1.jpg":
        photo(tmp_path / name)
    index(
        tmp_path / where.format("train"), "1.jpg", *["2.jpg"] * is_labelled, data_format=data_format
    )
    index(tmp_path / where.format("valid"), "1.jpg", "2.jpg", data_format=data_format)
    dataset = load_dataset(tmp_path)
    assert (places(dataset, tmp_path)["val"], dataset["val"].left_out) == (
        ["valid/1.jpg"],
        ("2.jpg",),
    )


def test_a_val_index_may_have_been_drawn_from_the_train_folder(tmp_path):
    for split, name in ("train", "1.jpg"), ("val", "2.jpg"):
        photo(tmp_path / "train" / name)
        index(tmp_path / split, name)
    assert places(load_dataset(tmp_path), tmp_path) == {
        "train": ["train/1.jpg"],
        "val": ["train/2.jpg"],
    }


def test_an_unlabelled_folders_namesake_never_stands_in(tmp_path):
    for folder in "a", "b":
        text(tmp_path / "truth" / folder / "1.xml", xml([CAT]))
    for folder in "a", "c":
        photo(tmp_path / "shots" / folder / "1.jpg")
    dataset = load_dataset(tmp_path)
    assert places(dataset, tmp_path)["val"] == ["shots/a/1.jpg"]
    assert {"missing image", "unlabelled image"} <= set(kinds(dataset))


@pytest.mark.parametrize("data_format", ["yolo", "voc", "kitti"])
def test_an_exact_name_wins_and_a_tie_is_reported(tmp_path, data_format):
    suffix, content = ONE_AN_IMAGE[data_format]
    for name in "x.jpg", "x.png", "IMG_1.jpg", "img_1.jpg", "Y.jpg":
        photo(tmp_path / name)
    for stem in "x", "img_1", "y":
        text(tmp_path / f"{stem}{suffix}", content(stem, [CAT], CLASSES))
    text(tmp_path / "classes.txt", "\n".join(CLASSES))
    dataset = load_dataset(tmp_path)
    assert {name for name, boxes in contents(dataset).items() if boxes} == {"img_1.jpg", "Y.jpg"}
    assert not {"x.jpg", "x.png"} & set(contents(dataset))
    assert any("x.jpg or x.png" in problem.message for problem in dataset.problems)


def test_a_wrong_filename_does_not_take_another_files_photo(tmp_path):
    labelled(tmp_path, "b.jpg", "c.jpg")
    text(tmp_path / "a.xml", xml([("cat", 1, 1, 9, 9)], "<filename>b.jpg</filename>"))
    dataset = load_dataset(tmp_path)
    assert (contents(dataset), kinds(dataset)) == (
        {"b.jpg": [CAT], "c.jpg": [CAT]},
        ["missing image"],
    )


def test_absolute_paths_lead_to_the_copys_photos_or_else_where_they_say(tmp_path):
    original, copy = tmp_path / "original", tmp_path / "copy"
    names = [str(photo(original / "shots" / name)) for name in ("a.jpg", "b.jpg")]
    text(original / "boxes.json", json.dumps(coco_content({name: [CAT] for name in names})))
    shutil.copytree(original, copy)
    assert load_dataset(copy)["val"][0].image.parent == copy / "shots"
    shutil.rmtree(copy / "shots")
    assert load_dataset(copy)["val"][0].image.parent == original / "shots"


def test_every_photo_without_a_label_is_reported(tmp_path):
    labelled(tmp_path, "a.jpg", "b.jpg")
    for name in "lone.jpg", "new/1.jpg", "new/2.jpg":
        photo(tmp_path / name)
    dataset = load_dataset(tmp_path)
    assert {problem.file for problem in dataset.problems} == {
        f"{tmp_path}/lone.jpg",
        f"{tmp_path}/new",
    }
    assert dataset.files == {"images": (2, 0, 3), "labels": (2, 0, 0)}


def test_a_missing_photo_is_not_taken_from_the_export_beside_it(tmp_path):
    for task, names in {"may": ["a.jpg", "b.jpg"], "june": ["a.jpg"]}.items():
        content = coco_content({name: [CAT] for name in names})
        text(tmp_path / task / "annotations/instances_default.json", json.dumps(content))
        photo(tmp_path / task / "images/a.jpg")
    photo(tmp_path / "june/images/b.jpg")
    dataset = load_dataset(tmp_path)
    assert list(contents(dataset)) == ["a.jpg"]
    assert kinds(dataset) == ["missing image", "unlabelled image"]
