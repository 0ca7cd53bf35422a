"""Measure a model on a dataset, or compare several."""

import argparse
import json
from itertools import takewhile
from pathlib import Path

from keras_yolov3.cli.data_options import add_data, add_data_options, dataset_from
from keras_yolov3.cli.model_options import add_model, model_options, picked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument(
        "--split", metavar="NAME", default="val", help="train, val (default) or test"
    )
    add = parser.add_argument
    add("--threshold", metavar="X", type=float, help="for precision and recall (the model's own)")
    add("--json", action="store_true", help="print JSON, with more figures")
    add("--out", metavar="DIR", type=Path, help="write report.html into DIR")
    add("--overwrite", action="store_true", help="replace an earlier report")
    parser.epilog = "To compare models, name more of them before DATA."
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.evaluation.evaluate import evaluate
    from keras_yolov3.loading import is_model

    others = list(takewhile(is_model, args.data[:-1]))
    args.data = args.data[len(others) :]
    options = model_options(args) | picked(args, "threshold", "out", "overwrite")
    models = [args.model, *others] if others else args.model
    result = evaluate(models, dataset_from(args), args.split, **options)
    print(json.dumps(result, default=vars) if args.json else result)
