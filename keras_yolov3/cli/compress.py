"""Make a trained model several times as fast, by pruning it for your data."""

import argparse
import time
from pathlib import Path

from keras_yolov3.cli.data_options import add_data, add_data_options, data_options
from keras_yolov3.cli.model_options import add_darknet_options, picked
from keras_yolov3.cli.train import add_again, print_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder, a .keras or .weights file, or a preset")
    add_data(parser)
    add("--out", metavar="RUN", type=Path, required=True, help="the new run's folder")
    aim = parser.add_mutually_exclusive_group().add_argument
    aim("--max-loss", metavar="AP", type=float, help="how much AP on val may be lost (0.01)")
    aim("--latency", metavar="MS", type=float, help="aim at this time an image, on this machine")
    add("--minutes", metavar="T", type=float, help="fit all the work into this time")
    add("--size", metavar="S", help="the input to start from: HEIGHTxWIDTH, or a square's side")
    add("--seed", metavar="N", type=int, help="for the order and augmentation of photos (0)")
    add_again(parser)
    add_darknet_options(parser)
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    since = time.monotonic()  # loading TensorFlow is part of --minutes
    from keras_yolov3.compression.compress import compress

    options = picked(args, "max_loss", "latency", "minutes", "seed", "resume", "overwrite")
    options |= picked(args, "size", "resize", "cfg", "names") | data_options(args)
    compress(args.model, args.data, args.out, since=since, **options)
    print_results(args.out)
