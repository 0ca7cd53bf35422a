"""What `detect --save` writes is a dataset again, here and in labelling tools."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import keras_yolov3 as yolo


@pytest.fixture
def album(photos, tmp_path):
    """Photos in two folders, under the same names."""
    for number, photo in enumerate(photos):
        (folder := tmp_path / "home" / "album" / "ab"[number % 2]).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(photo, folder / f"{number // 2}{photo.suffix}")
    return folder.parent


@pytest.mark.parametrize(
    "kinds", ["yolo", "coco", "yolo pictures", "coco pictures", "yolo coco json"]
)
def test_prelabels_load_with_their_undrawn_photos(kinds, cli, run, album, tmp_path):
    model = run / "model.tflite"
    assert (
        cli("detect", model, album, "--out", album.parent / "x", "--save", *kinds.split())[0] == 0
    )
    home = album.parent.rename(tmp_path / "moved")
    data = yolo.load_dataset(home / "x")
    samples = [sample for split in data.splits.values() for sample in split]
    assert sorted(s.image for s in samples) == sorted((home / "album").glob("*/*"))
    assert not data.problems
    for sample, found in zip(
        samples, yolo.Detector(model)([s.photo for s in samples]), strict=True
    ):
        np.testing.assert_allclose(sample.boxes, found.boxes, atol=0.02)
        assert [data.class_names[label] for label in sample.labels] == found.names


def test_prelabels_inside_a_dataset_leave_it_as_it_was(cli, run, shapes, tmp_path):
    copy = shutil.copytree(shapes, tmp_path / "shapes")
    assert (
        cli("detect", run / "model.tflite", copy / "val", "--out", copy, "--save", "coco")[0] == 0
    )
    assert repr(yolo.load_dataset(copy)) == repr(yolo.load_dataset(shapes))


def test_prelabels_do_not_hide_the_photos_of_other_labels(cli, run, shapes, photos, tmp_path):
    labels = shutil.copytree(shapes / "train", tmp_path / "train") / "labels"
    (labels / "classes.txt").write_text("disc\nsquare\ntriangle\n")
    assert cli("detect", run / "model.tflite", photos[0], "--out", labels, "--save", "yolo")[0] == 0
    assert sum(map(len, yolo.load_dataset(labels).splits.values())) == 48


def test_cvat_and_label_studio_import_them(cli, run, photos, peer, tmp_path):
    model, project = run / "model.tflite", tmp_path / "project"
    shutil.copytree(photos[0].parent, project / "images")
    cli("detect", model, project / "images", "--out", project, "--save", "yolo", "coco")
    script = Path(__file__).with_name("in_labelling_tools.py")
    for imported in peer("labelling", script, project, tmp_path):
        for photo, found in zip(photos, yolo.Detector(model)(photos), strict=True):
            names, lefts = zip(*sorted(imported[photo.stem], key=lambda row: row[1]), strict=True)
            found = found[found.boxes[:, 0].argsort()]
            assert (list(names), lefts) == (found.names, pytest.approx(found.boxes[:, 0], abs=0.02))
