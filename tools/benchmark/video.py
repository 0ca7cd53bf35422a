"""Video: speed beside Ultralytics, tracking on a pan, the age of live results, and memory.

Run as `python -m tools.benchmark.video MODEL.tflite DATA`, with a model that was trained on the
data. The pan is over its `test` photos.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

import keras_yolov3 as yolo
from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.datasets.dataset import Split
from tools import peers
from tools.clips import Pan, Stream, tracking_figures, write_clip

_FULL_HD = 1080, 1920
_ULTRALYTICS = """
import sys, time, ultralytics
model, clip, height, width = ultralytics.YOLO("yolo11n.yaml"), sys.argv[1], *map(int, sys.argv[2:])
marks = [time.perf_counter() for _ in model.track(clip, stream=True, imgsz=(height, width))]
print((len(marks) - 1) / (marks[-1] - marks[0]))
"""
"""Untrained, it finds nothing, and so has nothing to track: that is in its favour."""


def speed(model: Path, split: Split, scratch: Path, rounds: int) -> None:
    """Frames a second, as whole commands and from the first frame on. The best of some rounds."""
    pan, detector = Pan(split[:9], _FULL_HD, 32), yolo.Detector(model)
    options = {"preset": "veryfast", "crf": "20"}
    clip, count = write_clip(scratch / "hd.mp4", pan.frames(), options=options), len(pan.lefts)

    def command(*more: str | Path) -> float:
        detect = [sys.executable, "-m", "keras_yolov3", "detect", str(model), str(clip), "--json"]
        with subprocess.Popen([*detect, *more], stdout=subprocess.PIPE) as process:
            marks = [time.perf_counter() for _ in process.stdout or ()]
        assert (process.returncode, len(marks)) == (0, count)
        return (count - 1) / (marks[-1] - marks[0])

    def by_hand() -> float:
        begun = time.perf_counter()
        with av.open(clip) as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            for picture in container.decode(video=0):
                detector(picture.to_ndarray(format="rgb24"))
        return count / (time.perf_counter() - begun)

    def ultralytics() -> float:
        script = [*peers.OFFLINE, str(peers.install("torch")), "-c", _ULTRALYTICS, clip]
        environment = os.environ | {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false"}
        output = subprocess.check_output([*script, *map(str, detector.spec.size)], env=environment)
        return float(output.split()[-1])

    rows = {
        "`detect --track`": lambda: command("--track"),
        "`detect --track --out`": lambda: command(
            "--track", "--out", scratch / "out", "--overwrite"
        ),
        "decoding and detecting alone, in a loop": by_hand,
        "Ultralytics `track`, yolo11n": ultralytics,
    }
    best = dict.fromkeys(rows, (0.0, 0.0))
    for name, work in [*rows.items()] * rounds:
        begun, steady = time.perf_counter(), work()
        best[name] = max(best[name], (count / (time.perf_counter() - begun), steady))
    print(
        f"| {count} frames of 1080p, input {detector.spec.size} | Whole | Steady |\n|---|--:|--:|"
    )
    for name, (whole, steady) in best.items():
        print(f"| {name} | {whole:.0f} | {steady:.0f} |")


def tracking(model: Path, split: Split, scratch: Path) -> None:
    height, width = size = Counter(sample.size for sample in split).most_common(1)[0][0]
    alike = Split(split.name, split.class_names, [s for s in split if s.size == size])
    pan = Pan(Split(split.name, split.class_names, sample_evenly(alike, 16)), size, width // 48)
    clip = write_clip(scratch / "pan.mp4", pan.frames(), options={"preset": "veryfast"})
    figures = tracking_figures(pan, clip, yolo.Detector(model), (width / 2, 0, width / 2, height))
    print(f"A pan over {dict(Counter(pan.names))}: {json.dumps(figures, default=vars)}")


def age(model: Path) -> None:
    """From a frame's leaving the server to its result, at a fifth of the stream's rate."""
    stream, ages = Stream(rate=25, size=(720, 1280)), []
    with yolo.Detector(model).video(stream.url, track=True) as video:
        for found in islice(video, 60):
            time.sleep(0.2)
            ages.append(time.perf_counter() - stream.sent[stream.number_in(video.pixels)])
            if found.frame == 30:
                stream.stop()
                time.sleep(1)
                stream.start()
                next(video)  # the last before the cut
    stream.stop()
    print(f"Live results are {np.median(ages):.2f} s old, and {max(ages):.2f} s at most.")


def memory(model: Path, frames: int) -> None:
    stream, megabytes = Stream(rate=500, size=(96, 128)), []
    with yolo.Detector(model).video(stream.url, track=True) as video:
        for number, _ in enumerate(islice(video, frames), 1):
            if not number % (frames // 10):
                megabytes.append(
                    int(Path("/proc/self/statm").read_text().split()[1]) * 4096 // 10**6
                )
    stream.stop()
    print(f"Megabytes at each tenth of {frames:,} live frames: {megabytes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", default=["speed", "tracking", "age", "memory"])
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    split = yolo.load_dataset(args.data)["test"]
    with TemporaryDirectory() as scratch:
        jobs = {
            "speed": lambda: speed(args.model, split, Path(scratch), args.rounds),
            "tracking": lambda: tracking(args.model, split, Path(scratch)),
            "age": lambda: age(args.model),
            "memory": lambda: memory(args.model, 20_000),
        }
        for name in args.only:
            jobs[name]()


if __name__ == "__main__":
    main()
