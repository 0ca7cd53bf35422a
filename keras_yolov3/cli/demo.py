"""Run the whole job, from training to both exports, on a dataset that it draws itself."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("demo"), help="(demo)")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier demo")


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.training.demo import demo

    for result in demo(args.out, args.overwrite):
        print(result, flush=True)
