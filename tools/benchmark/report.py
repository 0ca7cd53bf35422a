"""The time and size of a report on 5,000 photos, against detecting in them.

Run as `python -m tools.benchmark.report MODEL.tflite DATA`. Its `val` photos are repeated.
"""

import sys
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import keras_yolov3 as yolo
from keras_yolov3.files.output import megabytes

_PHOTOS = 5000


def main(model: str, data: str) -> None:
    val = yolo.load_dataset(data)["val"]
    split, begun = replace(val, samples=list(islice(cycle(val), _PHOTOS))), time.perf_counter()
    boxes = sum(map(len, yolo.Detector(model).each(sample.photo for sample in split)))
    detecting, begun = time.perf_counter() - begun, time.perf_counter()
    with TemporaryDirectory() as out:
        yolo.evaluate(model, split, out=out)
        ratio, size = (time.perf_counter() - begun) / detecting, megabytes(Path(out))
    print(
        f"Detecting {boxes:,} boxes takes {detecting:.0f} s, and a report {ratio:.2f} times that."
    )
    print(f"It has {size:.1f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
