import shutil

import numpy as np
import pytest

import keras_yolov3 as yolo
from tests.support import contents

OLD_LABEL = "0 0.5 0.5 0.2 0.2\n"


@pytest.fixture
def label(cli, run):
    return lambda *arguments: cli("detect", run / "model.tflite", *arguments, "--save", "yolo")


@pytest.fixture
def dataset(photos, tmp_path):
    """One labelled photo, three new ones, and classes in an order of its own."""
    folder = tmp_path / "dataset"
    folder.mkdir()
    for name, photo in zip(["old", "a", "b", "c"], photos, strict=False):
        shutil.copy(photo, folder / f"{name}.jpg")
    (folder / "old.txt").write_text(OLD_LABEL)
    (folder / "classes.txt").write_text("cup\nTriangle\nsquare\ndisc\n")
    return folder


def names_in(folder, photo):
    data = yolo.load_dataset(folder)
    (sample, *_) = (s for split in data for s in data[split] if s.name == photo)
    return [data.class_names[label].lower() for label in sample.labels]


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_new_labels_join_old_ones_by_class_name(label, run, dataset, overwrite):
    before = contents(dataset)
    status, _, said = label(dataset, "--out", dataset, *overwrite)
    assert (status, "1 images have labels already" in said) == (0, True)
    assert contents(dataset).items() >= before.items()
    assert names_in(dataset, "old.jpg") == ["cup"]
    for name in "a.jpg", "b.jpg", "c.jpg":
        assert names_in(dataset, name) == yolo.Detector(run / "model.tflite")(dataset / name).names


def test_a_corrected_label_survives_and_an_untouched_one_is_renewed(label, dataset):
    label(dataset, "--out", dataset)
    (dataset / "a.txt").write_text(OLD_LABEL)
    assert (dataset / "b.txt").read_text()
    assert label(dataset, "--out", dataset, "--overwrite", "--score", 1)[0] == 0
    assert [(dataset / f"{name}.txt").read_text() for name in "ab"] == [OLD_LABEL, ""]


def test_classes_that_the_folder_lacks_are_named(label, dataset):
    (dataset / "classes.txt").write_text("cup\ndisc\n")
    status, _, said = label(dataset, "--out", dataset)
    assert (status, "are not saved" in said, "'square'" in said) == (0, True, True)
    assert {name for photo in "abc" for name in names_in(dataset, f"{photo}.jpg")} == {"disc"}


def test_a_labels_folder_is_numbered_by_its_datasets_index(label, run, shapes, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data")
    (data / "data.yaml").write_text("val: val/images\nnames: [triangle, square, disc]")
    (data / "val/labels/val_000.txt").unlink()
    assert label(data / "val/images", "--out", data / "val/labels")[0] == 0
    found = yolo.Detector(run / "model.tflite")(data / "val/images/val_000.jpg")
    assert names_in(data, "val_000.jpg") == found.names
    assert "Write there" in label(data / "val/images", "--out", data / "val/images")[2]
    assert not list(data.rglob("classes.txt"))


@pytest.mark.parametrize("out", [".", "val"])
def test_a_datasets_photos_get_their_labels_where_its_reader_looks(
    label, run, shapes, tmp_path, out
):
    data = shutil.copytree(shapes, tmp_path / "data")
    (data / "data.yaml").write_text("val: val/images\nnames: [triangle, square, disc]")
    (missing := data / "val/labels/val_000.txt").unlink()
    before = contents(data)
    assert label(data / "val", "--out", data / out, "--overwrite")[0] == 0
    assert [p for p in contents(data).keys() - before.keys() if p.name[0] != "."] == [missing]
    assert contents(data).items() >= before.items()
    found = yolo.Detector(run / "model.tflite")(data / "val/images/val_000.jpg")
    assert names_in(data, "val_000.jpg") == found.names


def test_our_own_class_list_grows_at_its_end(cli, label, run, photos, tmp_path):
    other = yolo.load_model(run)
    other.spec = other.spec.changed(class_names=["ring", "disc", "square"])
    other.save(tmp_path / "other.keras")
    label(photos[0], "--out", tmp_path / "out")
    cli("detect", tmp_path / "other.keras", photos[1], "--out", tmp_path / "out", "--save", "yolo")
    assert (tmp_path / "out/classes.txt").read_text().split() == [
        "disc",
        "square",
        "triangle",
        "ring",
    ]
    saved = np.loadtxt(tmp_path / "out" / f"{photos[1].stem}.txt", ndmin=2)[:, 0]
    assert saved.tolist() == [[3, 0, 1][i] for i in yolo.Detector(other)(photos[1]).labels]


def test_labels_that_no_file_names_are_not_added_to(label, dataset):
    (dataset / "classes.txt").unlink()
    status, _, said = label(dataset, "--out", dataset, "--overwrite")
    assert (status, "no file names them" in said) == (2, True)


def test_a_namesake_in_the_folder_is_not_labelled_by_mistake(label, dataset, photos, tmp_path):
    status, _, said = label(shutil.copy(photos[9], tmp_path / "a.jpg"), "--out", dataset)
    assert (status, "would label" in said) == (2, True)


@pytest.mark.parametrize(
    ("kind", "names"),
    [("yolo", ["a.jpg", "a.png"]), ("yolo", ["classes.jpg"]), ("coco", ["1.jpg", "01.jpg"])],
)
def test_photos_that_a_format_cannot_tell_apart_are_refused(
    cli, run, photos, tmp_path, kind, names
):
    for name, photo in zip(names, photos, strict=False):
        shutil.copy(photo, tmp_path / name)
    status, _, said = cli(
        "detect", run / "model.tflite", tmp_path, "--out", tmp_path / "out", "--save", kind
    )
    assert (status, all(name in said for name in names)) == (2, True)
    assert not (tmp_path / "out").exists()
