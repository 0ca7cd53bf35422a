import zlib

import numpy as np
import pytest

from keras_yolov3.datasets.load import load_dataset
from tests.datasets.readers.formats import contents, kinds, samples, sizes


@pytest.mark.parametrize(
    ("folder", "data_format", "images", "boxes", "classes", "problems"),
    [
        ("bccd", "voc", 364, 4888, 3, ["dropped box"] * 2),
        ("aquarium", "yolo", 638, 4817, 7, ["dropped box"] * 2 + ["tiny box"]),
        ("coco128", "yolo", 256, 929 + 898, 80, ["missing labels"] * 2 + ["missing image"] * 2),
        ("tiny-coco", "coco", 16, 197, 80, []),
        ("voc100/gts/pascalvoc_format", "voc", 100, 273, 20, []),
        ("voc100/gts/coco_format_v1", "coco", 100, 273, 20, []),
        ("voc100/gts/yolo_format", "yolo", 100, 273, 20, []),
        ("coco-results", "coco", 100, 830, 80, ["no images"]),
    ],
)
def test_published_counts(shared, folder, data_format, images, boxes, classes, problems):
    dataset = load_dataset(shared / folder)
    kept = sum(split.box_count for split in dataset.splits.values())
    assert (dataset.format, len(dataset.class_names)) == (data_format, classes)
    assert (sum(sizes(dataset).values()), kinds(dataset)) == (images, problems)
    assert kept + problems.count("dropped box") == boxes


@pytest.mark.parametrize(
    ("folder", "count", "digest"),
    [
        ("cards", 66, "47707054"),
        ("tiny-coco", 5, "be0e2e0a"),
        ("voc100/gts/yolo_format", 16, "5aa49f27"),
    ],
)
def test_the_held_out_photos_are_those_of_the_first_release(shared, folder, count, digest):
    names = sorted(sample.name for sample in load_dataset(shared / folder)["val"])
    assert (len(names), f"{zlib.crc32(' '.join(names).encode()):08x}") == (count, digest)


def test_published_splits_and_marks(shared):
    assert sizes(load_dataset(shared / "bccd")) == {"train": 205, "val": 87, "test": 72}
    assert sum(s.crowd.sum() for s in samples(load_dataset(shared / "tiny-coco")).values()) == 1
    voc = load_dataset(shared / "voc100", data_format="voc")
    assert sum(sample.difficult.sum() for sample in samples(voc).values()) == 38


@pytest.mark.parametrize("data_format", ["coco", "yolo"])
def test_the_formats_of_voc100_agree_to_a_pixel(shared, data_format):
    voc, other = (load_dataset(shared / "voc100", data_format=f) for f in ("voc", data_format))
    assert sorted(voc.class_names) == sorted(other.class_names)
    assert {s.name for s in voc["val"]} == {s.name for s in other["val"]}
    found = contents(other)
    for name, boxes in contents(voc).items():
        assert len(boxes) == len(found[name])
        for label, *box in boxes:
            assert any(n == label and np.allclose(box, b, atol=1) for n, *b in found[name])
