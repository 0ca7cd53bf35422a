import json
import shutil

import pytest

import keras_yolov3 as yolo


@pytest.fixture
def spoiled(run, shapes, tmp_path):
    """A copy of the dataset with a flaw in each split, on objects that the model is sure of."""
    folder, flaws = shutil.copytree(shapes, tmp_path / "shapes"), {}
    detector, data = yolo.Detector(run / "model.tflite"), yolo.load_dataset(folder)
    for split, kind in ("train", "missing"), ("val", "class"), ("test", "box"):
        sample, found = max(
            ((s, detector(s.photo)) for s in data[split]), key=lambda p: p[1].scores.max(initial=0)
        )
        row = abs(sample.boxes - found.boxes[0]).sum(axis=1).argmin()
        path = folder / split / "labels" / f"{sample.image.stem}.txt"
        lines = path.read_text().splitlines()
        label, x, y, w, h = map(float, lines[row].split())
        lines[row] = {
            "missing": "",
            "class": f"{int(label + 1) % 3} {x} {y} {w} {h}",
            "box": f"{int(label)} {x} {y} {w * 0.55} {h * 0.55}",
        }[kind]
        path.write_text("\n".join(lines))
        flaws[str(sample.image)] = kind
    return folder, flaws


def test_spoiled_labels_come_first(cli, run, spoiled, tmp_path, browser):
    folder, flaws = spoiled
    arguments = "inspect", folder, "--model", run / "model.tflite"
    suspects = json.loads(cli(*arguments, "--json", "--out", tmp_path / "out")[1])["suspects"]
    assert flaws.items() <= {(s["image"], s["kind"]) for s in suspects[:6]}
    assert [s["box"] for s in suspects] == [
        s.box for s in yolo.find_suspects(run / "model.tflite", folder)
    ]
    assert "looks like" in cli(*arguments)[1]
    shown = browser(tmp_path / "out" / "suspects.html", "return page.body.innerText")
    assert all(words in shown for words in ("has no label", "looks like", "is off"))
    assert "suspects" not in json.loads(cli("inspect", folder, "--json")[1])
