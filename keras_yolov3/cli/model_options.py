"""The options of every command that takes a model."""

import argparse
from typing import Any


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a .keras, .tflite, .onnx or .weights file, a SavedModel or a preset (yolov3-coco)",
    )
    add_darknet_options(parser)
    parser.add_argument("--size", metavar="S", help="HEIGHTxWIDTH, or one number for a square")
    parser.add_argument("--iou", metavar="X", type=float, help="suppress over this overlap (0.45)")
    parser.add_argument("--max-detections", metavar="K", type=int, help="an image (100 or more)")
    add_multi_label(parser, "as the model records")


def add_multi_label(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--multi-label",
        action=argparse.BooleanOptionalAction,
        help=f"report an object under several classes, or only once ({default})",
    )


def add_darknet_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg", metavar="FILE", help="the cfg of a .weights file, if not beside it"
    )
    parser.add_argument("--names", metavar="FILE", help="likewise its class names")
    parser.add_argument("--resize", choices=["letterbox", "stretch"], help="override the model's")


def picked(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names}


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    return picked(args, "cfg", "names", "resize", "size", "iou", "max_detections", "multi_label")
