"""What `train` reaches with no option but `--minutes`, as one Markdown table.

Run as `python -m tools.benchmark.accuracy FOLDER`, where the folder holds the datasets by name.
Options that it does not know, such as `--model yolov3-tiny`, are passed on to `train`.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import keras_yolov3 as yolo

MINUTES = {"cards": 5.0, "bccd": 5.0, "aquarium": 10.0, "voc100": 2.0}
_FORMATS = {"voc100": "voc"}
"""For those that hold their labels in several."""
_TIMED_PHOTOS = 20


def trial(data: Path, run: Path, options: list[str], splits: list[str]) -> dict[str, float]:
    """The figures of one run of the command, for the `.tflite` file that it writes."""
    data_format = _FORMATS.get(data.name)
    options = [*options, "--data-format", data_format] if data_format else options
    begun = time.perf_counter()
    command = [sys.executable, "-m", "keras_yolov3", "train", str(data), "--out", str(run)]
    subprocess.run(command + options, check=True, stdout=sys.stderr)
    figures = {"minutes taken": (time.perf_counter() - begun) / 60}

    dataset = yolo.load_dataset(data, data_format=data_format)
    for split in (split for split in splits if split in dataset):
        metrics = yolo.evaluate(run / "model.tflite", dataset, split)
        figures |= {f"{split} AP": metrics.ap, f"{split} AP50": metrics.ap50}
    detector, seconds = yolo.Detector(run / "model.tflite"), []
    for sample in dataset["val"][:_TIMED_PHOTOS]:
        begun = time.perf_counter()
        detector(sample.photo)
        seconds.append(time.perf_counter() - begun)
    return figures | {"ms an image": 1e3 * median(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("folder", type=Path)
    add("--only", nargs="+", metavar="NAME", default=list(MINUTES), help="these datasets")
    add("--minutes", type=float, help="for each run, in place of the dataset's own")
    add("--seeds", type=int, default=3, help="the median of this many runs is shown (3)")
    add("--test", action="store_true", help="also score `test`, which no choice may rest on")
    add("--keep", type=Path, metavar="DIR", help="keep the runs in this folder")
    args, passed_on = parser.parse_known_args()

    splits = ["val", "test"] if args.test else ["val"]
    decimals = {"minutes taken": 1, "ms an image": 1}
    columns = [*(f"{s} {metric}" for s in splits for metric in ("AP", "AP50")), *decimals]
    print(f"| Data | `--minutes` | {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) + 1)}")
    with TemporaryDirectory() as scratch:
        for name in args.only:
            minutes, trials = args.minutes or MINUTES.get(name, 5.0), []
            for seed in range(args.seeds):
                run = Path(args.keep or scratch, f"{name}-{seed}")
                options = ["--minutes", str(minutes), "--seed", str(seed), *passed_on]
                trials.append(trial(args.folder / name, run, options, splits))
            cells = (
                f"{median(t[c] for t in trials):.{decimals.get(c, 3)}f}" if c in trials[0] else ""
                for c in columns
            )
            print(f"| {name} | {minutes:g} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
