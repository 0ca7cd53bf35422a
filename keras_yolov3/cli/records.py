"""Pack a dataset into sharded TFRecords, for a bucket or for more than one disk."""

import argparse

from keras_yolov3.cli.data_options import add_data, add_data_options, dataset_from
from keras_yolov3.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", metavar="DIR", required=True, help="a folder, or a bucket's URL")
    parser.add_argument(
        "--shard-mb", metavar="N", type=int, default=128, help="a shard's size (default: 128)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace earlier shards")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.datasets.checks import check_images
    from keras_yolov3.datasets.load import check_outside
    from keras_yolov3.datasets.records.writing import write_records

    if args.shard_mb < 1:
        raise InputError(f"Expected --shard-mb of 1 or more, got {args.shard_mb}.")
    check_outside(args.out, dataset := dataset_from(args))
    dataset = check_images(dataset)
    shards = write_records(
        dataset, args.out, shard_bytes=args.shard_mb * 2**20, overwrite=args.overwrite
    )
    images = sum(map(len, dataset.splits.values()))
    print(f"Wrote {images:,} images in {len(shards)} shards to {args.out}")
