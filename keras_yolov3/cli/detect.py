"""Find objects in images, folders, videos, cameras or streams."""

import argparse
import json
import logging
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from keras_yolov3.cli.model_options import add_model, model_options
from keras_yolov3.errors import InputError

if TYPE_CHECKING:
    from keras_yolov3.inference.detections import Counts
    from keras_yolov3.inference.sources import Source

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="an image, folder, glob, video, camera number or stream URL",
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
    add("--track", action="store_true", help="follow objects through a video, and count them")
    add("--line", metavar="X1,Y1,X2,Y2", type=_line, help="track, and count what crosses this")
    add("--json", action="store_true", help="print a line of JSON for each image")
    add("--out", metavar="DIR", type=Path, help="write results into DIR")
    add(
        "--save",
        nargs="+",
        choices=["pictures", "json", "coco", "yolo"],
        help="what --out gets (pictures)",
    )
    add("--overwrite", action="store_true", help="replace earlier results")


def _line(text: str) -> list[float]:
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected X1,Y1,X2,Y2 in pixels, got {text!r}") from None
    return [x1, y1, x2, y2]


def run(args: argparse.Namespace) -> None:
    from keras_yolov3.files.output import Output
    from keras_yolov3.inference.detections import spoken
    from keras_yolov3.inference.detector import Detector
    from keras_yolov3.inference.sources import detect_in, find_sources
    from keras_yolov3.inference.writers import as_record, open_writers
    from keras_yolov3.loading import model_path

    if (args.save or args.overwrite) and not args.out:
        raise InputError("--save and --overwrite need a folder to write into. Name one with --out.")
    sources = find_sources(args.sources, args.out)
    if (args.track or args.line) and not any(source.is_video for source in sources):
        raise InputError("--track and --line are for video, but the sources are all images.")
    model = model_path(args.model)
    detector = Detector(model, args.score, classes=args.classes, **model_options(args))
    failures = successes = 0
    totals: dict[Source, Counts] = {}
    with ExitStack() as stack:
        write = None
        stack.callback(_print_totals, {} if args.json else totals)
        if args.out:
            inputs = [model, args.cfg, args.names, *(s.path for s in sources)]
            output = stack.enter_context(Output(args.out, args.overwrite, inputs))
            kinds = args.save or ["pictures"]
            write = stack.enter_context(
                open_writers(output, kinds, sources, detector.class_names, args.line)
            )
        for frame, found in detect_in(sources, detector, args.tile, args.track, args.line):
            if isinstance(found, InputError):
                failures += 1
                log.warning("%s%s", "" if frame.source.is_video else "Skipped: ", found)
                continue
            successes += 1
            if found.counts:
                totals[frame.source] = found.counts
            if write:
                write(frame, found)
            if args.json:
                print(json.dumps(as_record(frame, found)), flush=True)
            else:
                print(f"{frame}: {spoken(Counter(found.names))}", flush=True)
        if not successes:  # so earlier results are not replaced by empty ones
            raise InputError(f"None of the {len(sources)} sources could be read.")
    if failures:
        raise InputError(f"{failures} of {len(sources)} sources could not be read whole.")


def _print_totals(totals: "dict[Source, Counts]") -> None:
    for source, counts in totals.items():
        print(*(f"{source}, {line}" for line in counts.lines()), sep="\n")
