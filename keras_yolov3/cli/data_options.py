"""The options of every command that takes a dataset."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_yolov3.errors import InputError

if TYPE_CHECKING:
    from keras_yolov3.datasets.dataset import Dataset


def add_data(parser: argparse.ArgumentParser) -> None:
    """As text, because `Path` would spoil a bucket's URL."""
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="+",
        help="a dataset's folder or index file; several are joined",
    )


def add_data_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the data").add_argument
    add("--images", metavar="DIR", type=Path, help="the images' folder, if they are not found")
    add("--data-format", metavar="NAME", help="voc, coco, yolo and so on, if there are several")
    add("--class-list", metavar="FILE", type=Path, help="the names file, if there are several")
    add(
        "--wrong-size",
        choices=["scale", "keep"],
        help="the boxes of an image not of its stated size",
    )
    add("--rename", metavar="OLD=NEW", nargs="+", action="extend", help="rename or merge classes")
    add("--classes", metavar="NAME", nargs="+", action="extend", help="keep only these classes")


def data_options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `load_dataset`."""
    rename: dict[str, str] = {}
    for pair in args.rename or []:
        old, equals, new = pair.partition("=")
        if not equals or rename.setdefault(old.strip(), new) != new:
            raise InputError(f"Expected --rename OLD=NEW, once for each class, got {pair!r}.")
    names = "images", "data_format", "class_list", "wrong_size", "classes"
    return {name: getattr(args, name) for name in names} | {"rename": rename or None}


def dataset_from(args: argparse.Namespace) -> "Dataset":
    from keras_yolov3.datasets.load import load_dataset

    return load_dataset(args.data, **data_options(args))
