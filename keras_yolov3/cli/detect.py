"""Find objects in images, folders, video files or a camera."""

import argparse
import json
import logging
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from keras_yolov3.cli.model_options import add_model, model_options
from keras_yolov3.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="an image, folder, glob, video or camera number",
    )
    add(
        "--score",
        metavar="X",
        type=float,
        help="report scores over this (the model's threshold, or 0.25)",
    )
    add("--classes", metavar="NAME", nargs="+", help="report only these classes")
    add(
        "--tile",
        metavar="PIXELS",
        type=int,
        help="also look at tiles this large, for small objects",
    )
    add("--json", action="store_true", help="print a line of JSON for each image")
    add("--out", metavar="DIR", type=Path, help="write results into DIR")
    add(
        "--save",
        nargs="+",
        choices=["pictures", "json", "coco", "yolo"],
        help="what --out gets (pictures)",
    )
    add("--overwrite", action="store_true", help="replace earlier results")


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.files.output import Output
    from keras_yolov3.inference.detector import Detector
    from keras_yolov3.inference.sources import detect_in, find_sources
    from keras_yolov3.inference.writers import as_record, open_writers
    from keras_yolov3.loading import model_path

    if (args.save or args.overwrite) and not args.out:
        raise InputError("--save and --overwrite need a folder to write into. Name one with --out.")
    sources = find_sources(args.sources, args.out)
    model = model_path(args.model)
    detector = Detector(model, args.score, classes=args.classes, **model_options(args))
    failures = successes = 0
    with ExitStack() as stack:
        write = None
        if args.out:
            inputs = [model, args.cfg, args.names, *(s.path for s in sources)]
            output = stack.enter_context(Output(args.out, args.overwrite, inputs))
            kinds = args.save or ["pictures"]
            write = stack.enter_context(open_writers(output, kinds, sources, detector.class_names))
        for frame, found in detect_in(sources, detector, args.tile):
            if isinstance(found, InputError):
                failures += 1
                log.warning("Skipped: %s", found)
                continue
            successes += 1
            if write:
                write(frame, found)
            if args.json:
                print(json.dumps(as_record(frame, found)), flush=True)
            else:
                counts = ", ".join(f"{n} {name}" for name, n in Counter(found.names).most_common())
                print(f"{frame}: {counts or 'nothing'}", flush=True)
        if not successes:  # so earlier results are not replaced by empty ones
            raise InputError(f"None of the {len(sources)} sources could be read.")
    if failures:
        raise InputError(f"{failures} of {len(sources)} sources could not be read.")
