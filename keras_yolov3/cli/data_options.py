"""The options of every command that takes a dataset."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keras_yolov3.datasets.dataset import Dataset


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--images", metavar="DIR", type=Path, help="the images' folder, if they are not found"
    )
    parser.add_argument(
        "--data-format",
        metavar="NAME",
        help="voc, coco, yolo, tfrecord, csv or keras-yolo3 (default: recognised)",
    )


def dataset_from(path: str | Path, args: argparse.Namespace) -> "Dataset":
    """Load a dataset as the options say. A bucket's URL must come as text: `Path` spoils it."""
    from keras_yolov3.datasets.load import load_dataset

    return load_dataset(path, images=args.images, data_format=args.data_format)
