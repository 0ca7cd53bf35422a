import json
from dataclasses import replace

import numpy as np
import pytest

import keras_yolov3 as yolo
from keras_yolov3.evaluation.report import write_report
from keras_yolov3.evaluation.scoring import Scoring

MARKUP = "<img src=x onerror=\"document.title='run'\">"
SEEN = """return {
    title: page.title, text: page.body.innerText, columns: page.querySelectorAll("thead th").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: [...page.images].filter((image) => !image.naturalWidth).length}"""


def test_any_model_gets_a_report_on_any_split(cli, int8_file, shapes, tmp_path):
    arguments = "evaluate", int8_file, shapes, "--split", "test", "--out", tmp_path, "--json"
    status, out, _ = cli(*arguments, "--threshold", 0.4)
    result, page = json.loads(out), (tmp_path / "report.html").read_text()
    assert (status, result["score"]) == (0, 0.4)
    assert result["ap"] == yolo.evaluate(int8_file, shapes, "test").ap
    assert all(f"{result[key]:.3f}" in page for key in ("ap", "precision", "recall_at_score", "f1"))
    assert "6 images of test" in page
    assert "--overwrite" in cli(*arguments)[2]
    assert cli(*arguments, "--overwrite")[0] == 0
    assert "inside the dataset" in cli("evaluate", int8_file, shapes, "--out", shapes / "r")[2]


def test_models_are_compared_side_by_side(cli, run, int8_file, shapes, tmp_path, browser):
    models = [run / "model.tflite", int8_file]
    status, out, _ = cli("evaluate", *models, shapes, "--json", "--out", tmp_path)
    first, second = json.loads(out)
    assert (status, second["model"]) == (0, str(int8_file))
    assert second["per_class"] == yolo.evaluate(int8_file, shapes).per_class
    assert first["megabytes"] > 2 * second["megabytes"]
    seen = browser(tmp_path / "report.html", SEEN, 390)
    assert (seen["overflow"], seen["broken"]) == (0, 0)
    assert f"{first['ap']:.3f}\t{second['ap']:.3f}" in seen["text"]
    assert str(int8_file) in (tmp_path / "report-2.html").read_text()
    assert "AP of disc" in str(yolo.evaluate(models, shapes))


@pytest.mark.parametrize(("classes", "columns"), [(13, 15), (80, 23)])
def test_names_stay_text_and_the_page_fits_a_phone(classes, columns, shapes, tmp_path, browser):
    rng, split = np.random.default_rng(0), yolo.load_dataset(shapes)["train"]
    names = tuple(f"{MARKUP}{'x' * 40}{n}" for n in range(classes))

    def labels(sample):
        return rng.integers(classes, size=len(sample.labels), dtype=np.int32)

    samples = [replace(sample, name=MARKUP * 3, labels=labels(sample)) for sample in split]
    detections = [
        yolo.Detections(s.boxes, np.full(len(s.labels), 0.9), labels(s), names, s.size)
        for s in samples
    ]
    scoring = Scoring(replace(split, class_names=names, samples=samples), detections)
    write_report(tmp_path / "report.html", MARKUP, scoring)
    seen = browser(tmp_path / "report.html", SEEN, 390)
    assert (seen["title"], seen["overflow"], seen["broken"]) == (f"{MARKUP}: report", 0, 0)
    assert seen["columns"] == columns
    assert f" as {MARKUP}" in seen["text"]
    assert "Wrong classes: " in seen["text"]
