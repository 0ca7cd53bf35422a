"""Each public name has a type that reaches its users, and an example that runs."""

import doctest
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_yolov3 as yolo


@pytest.mark.parametrize("name", yolo.__all__)
def test_its_example_runs(name, run, shapes, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").symlink_to(shapes)
    Path("run").symlink_to(run)
    shutil.copy(photos[0], "photo.jpg")
    examples = doctest.DocTestParser().get_examples(getattr(yolo, name).__doc__)
    assert any(f"yolo.{name}" in one.source for one in examples) or name in (
        "Dataset",
        "Detections",
    )
    exec("".join(one.source for one in examples), {"yolo": yolo, "keras": keras, "np": np})


def test_mypy_knows_each_name_and_no_other(need, tmp_path):
    need(find_spec("mypy"), "mypy")
    lines = [f"reveal_type(yolo.{name})" for name in yolo.__all__]
    code = "\n".join(["import keras_yolov3 as yolo", *lines, "yolo.Detectr"])
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy",
            "--config-file=",
            "--ignore-missing-imports",
            "--follow-imports=silent",
            "-c",
            code,
        ],
        capture_output=True,
        text=True,
        cwd=Path(yolo.__file__).parents[1],
    )
    assert done.stdout.replace("Overload(", "").count('Revealed type is "def (') == len(lines), (
        done.stdout
    )
    assert 'no attribute "Detectr"' in done.stdout
