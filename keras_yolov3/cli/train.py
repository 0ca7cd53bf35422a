"""Train a detector, and write RUN/model.keras, RUN/model.tflite and a report."""

import argparse
import time
from pathlib import Path

from keras_yolov3.cli.data_options import add_data, add_data_options, data_options
from keras_yolov3.cli.model_options import add_darknet_options, add_multi_label, picked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_data(parser)
    add("--out", metavar="RUN", type=Path, required=True, help="the run's folder")
    add(
        "--model",
        metavar="M",
        help="a .keras, .weights or preset to fine-tune (default: a COCO preset for this machine); "
        "or yolov3, yolov3-tiny, yolov3-spp or a .cfg to train from scratch",
    )
    add("--width", metavar="W", type=float, help="from scratch, with the channels times W")
    add("--weights", metavar="FILE", help="start from a backbone such as darknet53.conv.74")
    add("--config", metavar="F", help="a YAML recipe, which the other options override")
    add("--epochs", metavar="N", type=int, help="passes over the data (50)")
    add("--minutes", metavar="T", type=float, help="fit the whole schedule into this time")
    add("--patience", metavar="N", type=int, help="stop after N epochs with no better val AP")
    add("--size", metavar="S", help="HEIGHTxWIDTH, or the long side alone (by the objects' sizes)")
    add("--batch-size", metavar="N", type=int, help="over all devices (8 each, or fewer)")
    add("--lr", metavar="X", type=float, help="the peak learning rate (0.002 or less)")
    add("--freeze", metavar="EPOCHS", type=int, help="hold the backbone still at first (0)")
    add("--seed", metavar="N", type=int, help="the same seed gives the same run (0)")
    add_multi_label(parser, "as the data is labelled")
    add_again(parser)
    add_darknet_options(parser)
    add_data_options(parser)


def add_again(parser: argparse.ArgumentParser) -> None:
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--resume", action="store_true", help="continue an interrupted run")
    again.add_argument("--overwrite", action="store_true", help="replace an earlier run")


def run(args: argparse.Namespace) -> None:
    since = time.monotonic()  # loading TensorFlow is part of --minutes
    from keras_yolov3.training.train import train

    options = picked(args, "config", "resume", "overwrite") | data_options(args)
    options |= picked(args, "model", "width", "weights", "cfg", "names", "resize", "size")
    options |= picked(
        args, "epochs", "minutes", "patience", "batch_size", "lr", "freeze", "seed", "multi_label"
    )
    train(args.data, args.out, since=since, **options)
    print_results(args.out)


def print_results(out: Path) -> None:
    from keras_yolov3.training.run_folder import RunFolder

    folder = RunFolder(out)
    for path in folder.model, folder.tflite, folder.report:
        if path.exists():
            print(path)
