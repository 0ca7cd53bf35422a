"""One random dataset in every format and many layouts, with some photos missing."""

import itertools
import random
from pathlib import Path

import pytest

from keras_yolov3.datasets.load import load_dataset
from tests.datasets.readers.formats import INDEXES, ONE_AN_IMAGE, photo, text

CLASSES = ["blood test", "bus", "test", "train"]
FOLDERS = [
    [""],
    CLASSES,
    ["1/2", "2/1", "1/1", "2"],
    ["day/train", "day/bus", "night/bus", "night/test"],
]

BESIDE_OR_PARALLEL = [
    ("{split}/{folder}", "{split}/{folder}"),
    ("{split}/images/{folder}", "{split}/labels/{folder}"),
    ("images/{split}/{folder}", "labels/{split}/{folder}"),
    ("{split}/{folder}/rgb", "{split}/{folder}/boxes"),
    ("shots/{split}2017/{folder}", "truth/{split}/{folder}"),
]
"""The folders of a photo and of its label file."""
INDEXED = [
    ("{split}/{folder}", "{split}/_annotations", "{folder}/{name}"),
    ("{split}/{folder}", "{split}/{folder}/boxes", "{name}"),
    ("images/{split}/{folder}", "annotations/{split}", "{folder}/{name}"),
    ("{split}2017/{folder}", "annotations/instances_{split}2017", "{folder}/{name}"),
    ("images/{split}/{folder}", "all", "images/{split}/{folder}/{name}"),
    ("{split}/{folder}", "{split}_labels", "D:/old/{split}/{folder}/{name}"),
]
"""The folder of a photo, its index file, and how that refers to it."""


def drawn_dataset(rng):
    """Boxes by split, folder and name. No two photos have the same."""
    places, corners = rng.choice(FOLDERS), itertools.product(range(1, 40), range(1, 20))
    corners = iter(rng.sample(list(corners), 200))
    truth = {}
    for split, folder in itertools.product(["train", "valid", "test"], places):
        for name in rng.sample(
            ["0.jpg", "1.jpg", "img.v2.jpg"], 3 if folder == "" else rng.randint(1, 3)
        ):
            classes = rng.sample(CLASSES, 4 if len(truth) < 2 else rng.randint(1, 2))
            truth[split, folder, name] = [
                (label, x, y, x + 20, y + 10)
                for label, (x, y) in zip(classes, corners, strict=False)
            ]
    return truth


def write_layout(top, data_format, layout, truth, missing):
    """Returns what should be read: each photo's split and boxes."""
    expected, indexes = {}, {}
    for (split, folder, name), boxes in truth.items():
        image, labels, *written = (
            part.format(split=split, folder=folder, name=name) for part in layout
        )
        if (split, folder, name) not in missing:
            expected[photo(top / image / name)] = split.replace("valid", "val"), boxes
        if written:
            indexes.setdefault(labels, {})[Path(written[0].lstrip("/")).as_posix()] = boxes
        else:
            suffix, content = ONE_AN_IMAGE[data_format]
            text((top / labels / name).with_suffix(suffix), content(name, boxes, CLASSES))
    for index, own in indexes.items():
        suffix, content = INDEXES[data_format]
        text(top / f"{index}{suffix}", content(own, CLASSES))
    text(top / "classes.txt", "\n".join(CLASSES))
    return expected


@pytest.mark.parametrize("data_format", [*ONE_AN_IMAGE, *INDEXES])
def test_every_box_is_on_its_own_photo_in_its_own_split(tmp_path, data_format):
    layouts = INDEXED if data_format in INDEXES else BESIDE_OR_PARALLEL
    for number, layout in enumerate(layouts * 5):
        rng, top = random.Random(f"{data_format} {number}"), tmp_path / str(number)
        truth = drawn_dataset(rng)
        missing = rng.sample(list(truth), rng.randint(0, 2))
        expected = write_layout(top, data_format, layout, truth, missing)
        dataset = load_dataset(top)
        found = {
            sample.image: (
                split,
                [
                    (CLASSES[label], *box)
                    for label, box in zip(sample.labels, sample.boxes.round().tolist(), strict=True)
                ],
            )
            for split in dataset
            for sample in dataset[split].relabelled(CLASSES)
        }
        assert found == expected, (layout, missing)
        assert [problem.kind for problem in dataset.problems] == ["missing image"] * len(missing)
        assert dataset.files["images"] == (len(expected), 0, 0)
