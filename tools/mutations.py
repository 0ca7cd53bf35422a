"""Breaks the core on purpose, one way at a time in a copy, and checks that a test notices.

Run as `python -m tools.mutations`. The exit status is 1 if any fault goes unnoticed.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.peers import ROOT

# The file, what is replaced, what with, and the tests that must then fail.
MUTATIONS = {
    "swap x and y in the grid": (
        "geometry/grid.py",
        "cy, cx, anchor =",
        "cx, cy, anchor =",
        "geometry/test_coding.py",
    ),
    "shift the grid by one": (
        "geometry/coding.py",
        "(cell - (scale_xy",
        "(cell + 1 - (scale_xy",
        "geometry/test_coding.py",
    ),
    "leave objectness out of the score": (
        "model/decoding.py",
        "ops.sigmoid(logits[:, :, 4:5]) * ",
        "",
        "geometry/test_coding.py",
    ),
    "drop the ignore mask": (
        "model/loss.py",
        "overlap <= self.ignore_iou",
        "overlap <= 2",
        "model/test_loss.py",
    ),
    "drop the weight of small boxes": (
        "model/loss.py",
        "k = 2 - area(true_boxes) / pixels",
        "k = 1",
        "model/test_loss.py",
    ),
    "lose the loser of a predictor": (
        "pipeline/targets.py",
        "won, spare)",
        "won, won)",
        "pipeline/test_targets.py",
    ),
    "suppress across classes": (
        "model/suppression.py",
        "squares = 4 *",
        "squares = 0 *",
        "model/test_suppression.py",
    ),
    "mirror pixels but not boxes": (
        "pipeline/augmentation.py",
        "/ 2 @ linear.T",
        "/ 2 @ abs(linear.T)",
        "pipeline/test_augmentation.py",
    ),
    "forget the letterbox's margin": (
        "geometry/resize.py",
        "boxes - _xyxy(self.corner)",
        "boxes - 0",
        "geometry/test_resize.py",
    ),
    "fold batch norm without its mean": (
        "model/blocks.py",
        "beta - mean * scale",
        "beta + 0",
        "model/test_yolov3.py::test_folding_changes_nothing",
    ),
}


def is_caught(file: str, old: str, new: str, tests: str) -> bool:
    with TemporaryDirectory() as folder:
        for name in "keras_yolov3", "tests", "tools":
            shutil.copytree(ROOT / name, Path(folder, name))
        shutil.copy(ROOT / "pyproject.toml", folder)
        source = Path(folder, "keras_yolov3", file)
        if source.read_text().count(old) != 1:
            raise SystemExit(f"{file} no longer has exactly one {old!r}.")
        source.write_text(source.read_text().replace(old, new))
        command = [sys.executable, "-m", "pytest", "-x", f"tests/{tests}"]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 1


if __name__ == "__main__":
    missed = False
    for fault, mutation in MUTATIONS.items():
        caught = is_caught(*mutation)
        missed |= not caught
        print(f"{'caught' if caught else 'MISSED'}: {fault}", flush=True)
    sys.exit(missed)
