"""Count a dataset's images and boxes, and list its problems."""

import argparse
import json
import logging
from dataclasses import replace
from pathlib import Path

from keras_yolov3.cli.data_options import add_data, add_data_options, dataset_from
from keras_yolov3.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--model", metavar="MODEL", help="rank the labels that it disagrees with")
    parser.add_argument("--out", metavar="DIR", type=Path, help="also draw pictures, into DIR")
    parser.add_argument("--size", metavar="S", help="the training size to draw at (default: 416)")
    parser.add_argument("--json", action="store_true", help="print JSON, with every problem")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier pictures")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.datasets.checks import check_images, missing_images, rare_classes
    from keras_yolov3.datasets.load import check_outside
    from keras_yolov3.inspection.summary import as_json, as_text

    if (args.size or args.overwrite) and not args.out:
        raise InputError("--size and --overwrite are for pictures. Name their folder with --out.")
    dataset = dataset_from(args)
    if args.out:
        check_outside(args.out, dataset)
    if not missing_images(dataset):
        dataset = check_images(dataset)
    dataset = replace(dataset, problems=(*dataset.problems, *rare_classes(dataset)))
    suspects = None
    if args.model:
        from keras_yolov3.inspection.suspects import find_suspects

        suspects = find_suspects(args.model, dataset)
    if args.out:
        from keras_yolov3.inspection.pictures import write_pictures

        pictures = write_pictures(dataset, args.out, args.size or 416, args.overwrite, suspects)
        log.info("Drew %s in %s.", ", ".join(path.name for path in pictures), args.out)
    print(json.dumps(as_json(dataset, suspects)) if args.json else as_text(dataset, suspects))
