"""What each tool draws beside plain boxes."""

import base64
import json

import pytest

from keras_yolov3.datasets.checks import check_images
from keras_yolov3.datasets.load import load_dataset
from tests.datasets.readers.formats import (
    CAT,
    coco_content,
    contents,
    kinds,
    labelme,
    photo,
    places,
    samples,
    text,
    xml,
)

PEN, TURNED = (28, 28, 68, 36), ("cat", 44, 12, 52, 52)


def test_cvats_rotation_in_each_of_its_formats(tmp_path):
    photo(tmp_path / "a.jpg", 64, 96)
    content = coco_content({"a.jpg": [("cat", *PEN)]})
    content["images"][0] |= {"height": 64, "width": 96}
    content["annotations"][0]["attributes"] = {"occluded": False, "rotation": 90.0}
    turn = "<attribute><name>rotation</name><value>90.0</value></attribute>"
    box = '<box label="cat" xtl="28" ytl="28" xbr="68" ybr="36" rotation="270.00"/>'
    for name, written in {
        "boxes.json": json.dumps(content),
        "a.xml": xml([("cat", *PEN)]).replace(
            "</bndbox>", f"</bndbox><attributes>{turn}</attributes>"
        ),
        "task.xml": f'<annotations><image name="a.jpg">{box}</image></annotations>',
    }.items():
        assert contents(load_dataset(text(tmp_path / name, written))) == {"a.jpg": [TURNED]}


def test_a_cvat_project(tmp_path):
    shapes = """
        <polygon label="cat" points="10.0,25.0;30.0,25.0;20.0,5.0"/>
        <ellipse label="cat" cx="40" cy="20" rx="4" ry="10" rotation="90"/>
        <mask label="dog" left="1" top="2" width="10" height="20" rle="0, 200"/>
        <polyline label="leash" points="1,1;9,9"/><tag label="sunny"/>"""
    labels = "".join(
        f"<label><name>{name}</name><type>{kind}</type></label>"
        for name, kind in [("dog", "any"), ("cat", "rectangle"), ("sunny", "tag")]
    )
    images = "".join(
        f'<image name="a.jpg" subset="{subset}">{shapes}</image>'
        for subset in ("Train", "Validation")
    )
    meta = f"<meta><project><labels>{labels}</labels></project></meta>"
    text(
        tmp_path / "annotations.xml",
        f"<annotations><version>1.1</version>{meta}{images}</annotations>",
    )
    for subset in "Train", "Validation":
        photo(tmp_path / "images" / subset / "a.jpg")
    dataset = load_dataset(tmp_path)
    assert contents(dataset)["a.jpg"] == [CAT, ("cat", 30, 16, 50, 24), ("dog", 1, 2, 11, 22)]
    assert places(dataset, tmp_path / "images") == {
        "train": ["Train/a.jpg"],
        "val": ["Validation/a.jpg"],
    }
    assert (dataset.class_names, kinds(dataset)) == (("dog", "cat"), ["other shape"] * 2)


def test_cvats_tracks(tmp_path):
    box = '<box frame="{}" outside="{}" xtl="10" ytl="5" xbr="30" ybr="25"/>'
    track = box.format(0, 0) + box.format(11, 0) + box.format(12, 1)
    text(
        tmp_path / "annotations.xml",
        f'<annotations><track label="cat">{track}</track></annotations>',
    )
    for frame in 0, 11, 12:
        photo(tmp_path / "images" / f"frame_{frame:06}.PNG")
    assert contents(load_dataset(tmp_path)) == {
        "frame_000000.PNG": [CAT],
        "frame_000011.PNG": [CAT],
    }


def test_labelmes_shapes(tmp_path):
    shapes = [
        {"label": "cat", "points": [[30, 25], [10, 5]], "shape_type": "rectangle"},
        {"label": "ball", "points": [[40, 20], [43, 24]], "shape_type": "circle"},
        {"label": "dog", "points": [[1, 1], [5, 1], [3, 9]], "group_id": 0},
        {"label": "dog", "points": [[20, 1], [25, 1], [23, 19]], "group_id": 0},
        {"label": "nose", "points": [[3, 3]], "shape_type": "point"},
        {"label": "__ignore__", "points": [[60, 1], [70, 1], [65, 9]], "shape_type": "polygon"},
    ]
    photo(tmp_path / "shots" / "7.jpg")
    text(tmp_path / "drawn" / "a.json", labelme("..\\shots\\7.jpg", [], shapes=shapes))
    dataset = load_dataset(tmp_path / "drawn")
    assert contents(dataset)["7.jpg"][:3] == [CAT, ("ball", 35, 15, 45, 25), ("dog", 1, 1, 25, 19)]
    assert samples(dataset)["7.jpg"].crowd.tolist() == [False, False, False, True]
    assert (dataset.class_names, kinds(dataset)[0]) == (("ball", "cat", "dog"), "other shape")


def test_labelmes_own_copy_serves_for_a_missing_photo(tmp_path):
    encoded = photo(tmp_path / "elsewhere.jpg").read_bytes()
    text(
        tmp_path / "x" / "a.json",
        labelme("a.jpg", [CAT], imageData=base64.b64encode(encoded).decode()),
    )
    dataset = check_images(load_dataset(tmp_path / "x"))
    assert (contents(dataset), dataset["val"][0].photo) == ({"a.jpg": [CAT]}, encoded)


def test_kittis_layout_and_regions_of_no_concern(tmp_path):
    rest = "1.5 1.6 3.9 -0.6 1.7 46.7 -1.59"
    for name in "000000", "000001":
        for folder in "training/image_2", "training/image_3", "testing/image_2":
            photo(tmp_path / folder / f"{name}.png")
        rows = f"Car 0.00 0 1.85 10 5 30 25 {rest}\nDontCare -1 -1 -10 40 5 60 25 {rest}"
        text(tmp_path / "training" / "label_2" / f"{name}.txt", rows)
        text(
            tmp_path / "training" / "calib" / f"{name}.txt", "P0: 7.07e+02 0.0e+00 6.04e+02 0.0e+00"
        )
    text(tmp_path / "ImageSets" / "train.txt", "000000")
    text(tmp_path / "ImageSets" / "val.txt", "000001")
    dataset = load_dataset(tmp_path)
    assert places(dataset, tmp_path)["val"] == ["training/image_2/000001.png"]
    assert (dataset.class_names, dataset["val"][0].crowd.tolist()) == (("Car",), [False, True])


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        (["Coffee cup 10 5 30 25", "Coffee cup 50 30 70 35"], "Coffee cup"),
        (["class 1 10 5 30 25 difficult", "class 1 50 30 70 35"], "class 1"),
        (["cat 0.87 10 5 30 25", "cat 0.5 50 30 70 35"], "cat"),
        (["cat 10 5 20 20", "cat 50 30 20 5"], "cat"),
        (["cat 0.25 0.375 0.25 0.5", "cat 0.75 0.8125 0.25 0.125"], "cat"),
    ],
    ids=["spaces", "a number", "a score", "sizes", "fractions"],
)
def test_other_text_with_the_name_first(tmp_path, rows, name):
    for stem in "ab":
        photo(tmp_path / "Cup" / f"{stem}.jpg")
        text(tmp_path / "Cup" / "Label" / f"{stem}.txt", "\n".join(rows))
    assert contents(load_dataset(tmp_path))["a.jpg"] == [(name, *CAT[1:]), (name, 50, 30, 70, 35)]


def test_create_mls_other_spelling(tmp_path):
    photo(tmp_path / "a.jpg")
    item = {"coordinates": {"x": 20, "y": 15, "width": 20, "height": 20}, "label": "cat"}
    text(tmp_path / "boxes.json", json.dumps([{"imagefilename": "a.jpg", "annotation": [item]}]))
    assert contents(load_dataset(tmp_path)) == {"a.jpg": [CAT]}
