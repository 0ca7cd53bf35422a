import json
import shutil

import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import TRUTH, contents, kinds, photo, places, sizes, text, write

ROW = "0 0.5 0.5 0.5 0.5\n"


@pytest.fixture
def roboflow(tmp_path):
    for split in ("train", "valid", "test"):
        photo(tmp_path / "data" / split / "images" / "1.jpg")
        text(tmp_path / "data" / split / "labels" / "1.txt", ROW)
    return tmp_path / "data"


@pytest.mark.parametrize(
    "index",
    [
        "train: ../train/images\nval: ../valid/images\nnames: [cat]",
        "path: /content/elsewhere\ntrain: [train/images]\nval: valid\ntest:\nnames: {0: cat}",
        "train: C:\\sets\\train\\images\nval: C:\\sets\\valid\\images\nnames:\n- cat",
        "names: [cat]",
    ],
)
def test_paths_in_data_yaml_lead_to_the_folders_beside_it(roboflow, index):
    photo(roboflow.parent / "train" / "images" / "stranger.jpg")
    text(roboflow / "data.yaml", index)
    dataset = load_dataset(roboflow)
    assert (sizes(dataset), dataset.problems) == ({"train": 1, "val": 1, "test": 1}, ())
    assert contents(dataset) == {"1.jpg": [("cat", 20, 10, 60, 30)]}


def test_names_stay_text_and_nothing_is_run(roboflow):
    made = roboflow / "made"
    run = f"!!python/object/apply:os.mkdir ['{made}']"
    text(roboflow / "data.yaml", f"names: [no, 007, on]\ndownload: {run}")
    assert load_dataset(roboflow).class_names == ("no", "007", "on")
    assert not made.exists()


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "index",
    [f"a0: &a0 [x]\n{ALIASES}names: *a60", "names: " + "[" * 600, "names: [a]" + " " * 2**20],
    ids=["aliases", "deep", "huge"],
)
def test_a_yaml_without_bounds_is_refused(roboflow, index):
    text(roboflow / "data.yaml", index)
    with pytest.raises(InputError, match=r"data\.yaml"):
        load_dataset(roboflow)


def test_darknet_lists_from_another_working_folder(tmp_path):
    write("yolo", tmp_path / "obj")
    (tmp_path / "obj" / "classes.txt").rename(tmp_path / "obj.names")
    text(tmp_path / "obj.data", "train = data/train.txt\nvalid = data/test.txt\nnames=obj.names")
    text(tmp_path / "train.txt", "data/obj/a.jpg\ndata/obj/c.jpg\n")
    text(tmp_path / "test.txt", "/home/someone/darknet/data/obj/b é.jpg\n")
    dataset = load_dataset(tmp_path / "obj.data")
    assert (sizes(dataset), dataset["val"].box_count) == ({"train": 2, "val": 1}, 1)


@pytest.mark.parametrize(
    "row",
    [
        "1 .5 .5 .5 .5 0.87",
        "1 .5 .5 .5 .5 3",
        "1 .5 .5 .5 .5 0.87 1",
        "1 .5 .5 .5 .5 12 0.87",
        "1 .5 .5 .5 .5 .3 .3 2 0 0 0",
        "1 .25 .25 .75 .25 .5 .75",
        "1 .25 .25 .75 .25 .75 .75 .25 .75",
        "1 .25 .25 .75 .25 .75 .75 .25 .75 0.87",
    ],
    ids=["score", "id", "both", "id first", "keypoints", "triangle", "square", "scored square"],
)
def test_every_longer_row_gives_its_box(tmp_path, row):
    text(write("yolo", tmp_path), row)
    dataset = load_dataset(tmp_path)
    assert (contents(dataset)["a.jpg"], dataset.problems) == ([("cat", 20, 10, 60, 30)], ())


@pytest.mark.parametrize("row", ["2 .5 .5 .1 .1", "1 .5 .5 .1", "1 30 20 60 40", "1 .5 .5 x .1"])
def test_a_bad_row_is_reported_by_line_and_takes_its_photo_along(tmp_path, row):
    text(write("yolo", tmp_path), f"{ROW}\n{row}")
    dataset = load_dataset(tmp_path)
    assert (set(contents(dataset)), [p.line for p in dataset.problems]) == (
        {"b é.jpg", "c.jpg"},
        [3],
    )


def tree(folder, row=ROW):
    for split in "train", "val":
        photo(folder / "images" / split / "1.jpg")
        text(folder / "labels" / split / "1.txt", row)
    return folder


OWN = {"train": ["images/train/1.jpg"], "val": ["images/val/1.jpg"]}
PLACES = "train: images/train\nval: images/val\n"


@pytest.mark.parametrize(
    "index",
    [
        "path: {original}\n" + PLACES,
        "path: ../original\n" + PLACES,
        "train: {original}/images/train\nval: {original}/images/val\n",
        "train: train.txt\nval: val.txt\n",
    ],
)
def test_a_copy_reads_its_own_files(tmp_path, index):
    original, copy = tree(tmp_path / "original"), tree(tmp_path / "copy", "0 .5 .5 .25 .5")
    text(copy / "data.yaml", index.format(original=original) + "names: [cat]")
    for split in "train", "val":
        text(copy / f"{split}.txt", f"{original}/images/{split}/1.jpg")
    dataset = load_dataset(copy)
    assert (places(dataset, copy), contents(dataset)) == (OWN, {"1.jpg": [("cat", 30, 10, 50, 30)]})


def test_a_copy_does_not_borrow_the_split_that_it_lacks(tmp_path):
    original, copy = tree(tmp_path / "original"), tree(tmp_path / "copy")
    for part in "images", "labels":
        shutil.rmtree(copy / part / "val")
    dataset = load_dataset(text(copy / "data.yaml", f"path: {original}\n{PLACES}names: [cat]"))
    assert (places(dataset, copy)["val"], kinds(dataset)[0]) == (OWN["train"], "missing split")


@pytest.mark.parametrize(
    ("path", "folder"),
    [
        ("/content/pets", "project/pets"),
        ("C:/data/pets", "project"),
        ("C:\\data\\pets", "project/pets"),
        ("pets", "project/datasets/pets"),
        ("pets", "datasets/pets"),
        ("../datasets/pets", "datasets/pets"),
        ("pets", "far/away/pets"),
        ("{top}/far/away/pets", "far/away/pets"),
    ],
)
def test_a_path_as_ultralytics_takes_it(tmp_path, monkeypatch, path, folder):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    text(
        tmp_path / "Ultralytics/settings.json", json.dumps({"datasets_dir": f"{tmp_path}/far/away"})
    )
    index = text(
        tmp_path / "project/pets.yaml", f"path: {path.format(top=tmp_path)}\n{PLACES}nc: 2"
    )
    top = tree(tmp_path / folder)
    dataset = load_dataset(index)
    assert (places(dataset, top), dataset.class_names) == (OWN, ("class_0", "class_1"))


def test_an_index_takes_no_split_from_a_dataset_beside_it(tmp_path):
    write("yolo", tmp_path / "other" / "test")
    text(tmp_path / "pets.yaml", f"path: pets\n{PLACES}names: [cat]")
    top = tree(tmp_path / "pets")
    assert places(load_dataset(tmp_path / "pets.yaml"), top) == OWN
    assert {*kinds(load_dataset(tmp_path))} == {"unlabelled image", "unused file"}


def test_a_utf16_index_is_named(roboflow):
    (roboflow / "data.yaml").write_text("names: [cat]", "utf-16")
    with pytest.raises(InputError, match=r"data\.yaml is not UTF-8"):
        load_dataset(roboflow)


def test_darknets_index_without_its_lists(tmp_path):
    write("yolo", tmp_path / "obj")
    (tmp_path / "obj" / "classes.txt").rename(tmp_path / "obj.names")
    text(
        tmp_path / "obj.data", "train = data/train.txt\nvalid = data/test.txt\nnames=data/obj.names"
    )
    dataset = load_dataset(tmp_path)
    assert (contents(dataset), kinds(dataset)) == (TRUTH, ["missing split"] * 2)


def test_label_studios_notes_are_not_coco(tmp_path):
    write("yolo", tmp_path)
    text(tmp_path / "notes.json", '{"categories": [{"id": 0, "name": "cat"}], "info": {}}')
    assert load_dataset(tmp_path).format == "yolo"


def test_an_image_without_a_label_file_is_background(tmp_path):
    write("yolo", tmp_path).unlink()
    dataset = load_dataset(tmp_path)
    assert (contents(dataset)["a.jpg"], kinds(dataset)) == ([], ["missing labels"])


def test_numbers_without_names_are_refused(roboflow):
    with pytest.raises(InputError, match=r"Add a classes\.txt"):
        load_dataset(roboflow)


def test_a_test_folder_that_serves_as_val_counts_once(tmp_path):
    for split in "train", "test":
        photo(tmp_path / f"images/{split}/a.jpg")
        text(tmp_path / f"labels/{split}/a.txt", ROW)
    text(tmp_path / "data.yaml", "train: images/train\nval: images/test\nnames: [cat]")
    assert sizes(load_dataset(tmp_path)) == {"train": 1, "val": 1}


@pytest.mark.parametrize("index", ["", "train: train/images\nnames: [cat]"])
def test_dota_is_named(tmp_path, index):
    photo(tmp_path / "images/a.jpg")
    text(tmp_path / "labelTxt/a.txt", "gsd:0.1\n10 5 30 5 30 25 10 25 small-cat 0\n")
    text(tmp_path / "data.yaml", index)
    with pytest.raises(InputError, match="is DOTA's text"):
        load_dataset(tmp_path)
