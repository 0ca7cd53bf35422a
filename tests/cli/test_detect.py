import json
import re
import shutil
import subprocess

import numpy as np
import pytest

import keras_yolov3 as yolo
from tests.support import rows
from tools import peers


@pytest.fixture
def model(run):
    return run / "model.tflite"


def test_json_lines_come_in_input_order(cli, model, photos):
    status, out, _ = cli("detect", model, photos[3], photos[0].parent / "*_00[01].jpg", "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert (status, [line["source"] for line in lines]) == (0, [str(photos[i]) for i in (3, 0, 1)])
    found = yolo.Detector(model)(photos[3])
    assert (lines[0]["width"], lines[0]["height"]) == (160, 120)
    assert lines[0]["detections"][0] == {
        "box": pytest.approx(found.boxes[0].tolist(), abs=0.01),
        "label": found.labels[0],
        "name": found.names[0],
        "score": pytest.approx(found.scores[0], abs=1e-5),
    }


def test_same_names_stay_apart_and_a_bad_file_stops_nothing(cli, model, photos, tmp_path):
    for name, photo in zip(["a/x.jpg", "a/x.PNG", "b [1]/x.jpg"], photos, strict=False):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(photo, tmp_path / name)
    (tmp_path / "a" / "bad.jpg").write_text("no")
    command = "detect", model, tmp_path, "--out", tmp_path / "out"
    status, out, err = cli(*command)
    assert (status, len(out.splitlines())) == (2, 3)
    assert "bad.jpg" in err
    written = sorted(
        path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/*/*")
    )
    assert written == ["a/x-2.jpg", "a/x.jpg", "b [1]/x.jpg"]
    assert "--overwrite" in cli(*command)[2]
    assert len(cli(*command, "--overwrite")[1].splitlines()) == 3
    assert (
        "one of the inputs"
        in cli("detect", model, tmp_path / "b [1]", "--out", tmp_path / "b [1]", "--overwrite")[2]
    )


def test_saved_labels_load_as_a_dataset_and_agree_with_the_coco_results(
    cli, model, photos, tmp_path
):
    assert (
        cli("detect", model, photos[0].parent, "--out", tmp_path, "--save", "yolo", "coco", "json")[
            0
        ]
        == 0
    )
    data = yolo.load_dataset(tmp_path, images=photos[0].parent, data_format="yolo")
    (sample,) = (s for split in data for s in data[split] if s.name == photos[0].name)
    boxes, _, labels = rows(yolo.Detector(model)(photos[0]))
    np.testing.assert_allclose(sample.boxes, boxes, atol=0.01)
    first = json.loads((tmp_path / "results.json").read_text())[0]
    assert (first["image_id"], first["category_id"]) == (photos[0].stem, labels[0] + 1)
    np.testing.assert_allclose(
        first["bbox"], [*boxes[0, :2], *(boxes[0, 2:] - boxes[0, :2])], atol=0.01
    )
    assert len((tmp_path / "detections.jsonl").read_text().splitlines()) == len(photos)


@pytest.fixture
def on_device(need):
    """Runs a command on the install without TensorFlow."""
    python = need(peers.find("device"), "`python -m tools.peers device`")
    return lambda *command: subprocess.run(
        [python, "-m", "keras_yolov3", *command], capture_output=True, text=True, cwd=peers.ROOT
    )


def test_a_device_evaluates_and_names_what_else_needs_installing(
    on_device, model, shapes, tmp_path
):
    done = on_device("evaluate", model, shapes, "--json")
    assert json.loads(done.stdout)["ap"] == pytest.approx(yolo.evaluate(model, shapes).ap)
    done = on_device("train", shapes, "--out", tmp_path)
    assert (done.returncode, "pip install tensorflow" in done.stderr) == (2, True)
    manual = (peers.ROOT / "docs" / "mobile.md").read_text("utf-8").replace("\\\n", "")
    documented = re.search(r"pip install (ai-edge-litert .*)", manual)[1].split()
    assert documented == [package for step in peers.INSTALLS["device"] for package in step]


def test_a_device_without_tensorflow_runs_tflite(on_device, model, photos, tmp_path):
    done = on_device("detect", model, photos[0], "--json", "--out", tmp_path, "--save", "yolo")
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        json.loads(done.stdout)["detections"][0]["name"] == yolo.Detector(model)(photos[0]).names[0]
    )
