"""Fit anchors to a dataset by k-means, and show what each number of them is worth."""

import argparse

from keras_yolov3.cli.data_options import add_data, add_data_options, dataset_from

_CURVE = 12
_BAR = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("-k", metavar="N", type=int, default=9, help="how many (9; tiny takes 6)")
    parser.add_argument("--size", metavar="S", default="416", help="the training size (416)")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.datasets.sizing import box_shapes, input_size
    from keras_yolov3.geometry.anchors import cluster_shapes, coverage

    split = dataset_from(args)["train"]
    height, width = size = input_size(split, args.size)
    shapes, labels = box_shapes(split, size, "letterbox")
    fitted = {k: cluster_shapes(shapes, k, labels) for k in {args.k, *range(1, _CURVE + 1)}}
    print(f"{args.k} anchors (width,height) for {len(shapes)} boxes at {height}x{width}:")
    print("  ".join(f"{w:g},{h:g}" for w, h in fitted[args.k]))
    print("\n  k  mean IoU  recall")
    for k, anchors in sorted(fitted.items()):
        mean_iou, recall = coverage(shapes, anchors)
        bar = "#" * round(mean_iou * _BAR)
        print(f"{k:3}  {mean_iou:8.3f}  {recall:6.3f}  {bar}{' <' if k == args.k else ''}")
