"""Compare a `.tflite` file's detections and AP on each device with those on this machine's CPU."""

import argparse
from dataclasses import replace
from pathlib import Path

from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.deploy.agreement import TOLERANCES, agreement
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.files.images import read_input
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.engines.litert import LiteRTEngine
from tools.devices.engines import DEVICES, DeviceEngine

parser = argparse.ArgumentParser("python -m tools.devices", description=__doc__)
parser.add_argument("file", type=Path)
parser.add_argument("data")
parser.add_argument("--split", default="val")
parser.add_argument("--photos", type=int, default=128, help="at most (%(default)s)")
parser.add_argument("--devices", nargs="+", choices=DEVICES, default=list(DEVICES))
parser.add_argument("--tolerance", choices=["float16", "int8"], help="the export check's (float32)")
args = parser.parse_args()

cpu = LiteRTEngine(args.file)
spec, split = cpu.spec, load_dataset(args.data)[args.split]
split = replace(split, samples=sample_evenly(split, args.photos)).relabelled(spec.class_names)
inputs, places = zip(*(read_input(s.photo, spec.size, spec.resize) for s in split), strict=True)
expected = cpu(inputs)
for device in "cpu", *args.devices:
    found = expected if device == "cpu" else DeviceEngine(args.file, device)(inputs)
    detections = [
        Detections(place.to_photo(boxes), scores, labels, spec.class_names, place.photo)
        for place, (boxes, scores, labels) in zip(places, found, strict=True)
    ]
    ap = Scoring(split, detections, spec.max_detections).metrics.ap
    tolerance = TOLERANCES[args.tolerance or ("float16" if device == "gpu-float16" else None)]
    alike = agreement(expected, found, spec, tolerance)
    verdict = "passes" if alike.holds(tolerance) else "FAILS"
    print(f"{device:12} AP {ap:.4f} on {len(split)} photos; {verdict}: {alike}", flush=True)
