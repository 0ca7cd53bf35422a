"""Write a model for TF Serving, TFLite, ONNX or Darknet, and check the result."""

import argparse

from keras_yolov3.cli.data_options import add_data_options, data_options, dataset_from
from keras_yolov3.cli.model_options import add_model, model_options, picked
from keras_yolov3.errors import InputError
from keras_yolov3.formats import FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add(
        "--format",
        choices=list(FORMATS),
        help="needed unless --out is a .tflite or .onnx",
    )
    add("--out", metavar="PATH", required=True, help="a .tflite or .onnx file, or else a folder")
    add(
        "--quantize",
        choices=["float16", "dynamic", "int8"],
        help="for tflite, or int8 for onnx; int8 needs --data",
    )
    add(
        "--data",
        metavar="DATA",
        nargs="+",
        help="calibrates int8, and measures AP before and after",
    )
    add("--score", metavar="X", type=float, help="keep scores over this (0.005)")
    add("--threshold", metavar="X", type=float, help="the one that detect uses (the model's own)")
    add("--raw", action="store_true", help="for tflite: leave out decoding and suppression")
    add("--overwrite", action="store_true", help="replace an earlier export")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.deploy.export import export

    if not args.data and any(data_options(args).values()):
        raise InputError(
            "--images, --classes and the like describe a dataset. Name one with --data."
        )
    data = dataset_from(args) if args.data else None
    options = model_options(args) | picked(
        args, "score", "threshold", "quantize", "raw", "overwrite"
    )
    print(export(args.model, args.out, args.format, data=data, **options))
