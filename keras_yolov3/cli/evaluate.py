"""Measure a model's COCO metrics on a dataset."""

import argparse
import json
from dataclasses import asdict

from keras_yolov3.cli.data_options import add_data, add_data_options, dataset_from
from keras_yolov3.cli.model_options import add_model, model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument(
        "--split", metavar="NAME", default="val", help="train, val (default) or test"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with more figures")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.evaluation.evaluate import evaluate

    metrics = evaluate(args.model, dataset_from(args), args.split, **model_options(args))
    print(json.dumps(asdict(metrics)) if args.json else metrics)
