"""The manual's examples run and its commands parse. Those for peers are run in `deploy/`."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import keras_yolov3 as yolo
from keras_yolov3.cli.main import make_parser
from keras_yolov3.files.images import read_photo
from tests.support import examples
from tools.clips import write_clip

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("README.md", "found"),
        ("docs/data.md", "data"),
        ("docs/training.md", "model"),
        ("docs/reference.md", "sure"),
        ("docs/video.md", "found"),
    ],
)
def test_the_python_examples(page, result, run, shapes, photos, tmp_path, monkeypatch, request):
    if page == "docs/video.md":
        request.getfixturevalue("new_tracker")
    monkeypatch.chdir(tmp_path)
    Path("photos").symlink_to(shapes)
    Path("run").symlink_to(run)
    shutil.copy(photos[0], "photo.jpg")
    write_clip("clip.mp4", [read_photo(photos[0])] * 3)
    (code,), names = examples(page), {}
    code = code.replace('"yolov3-tiny-coco"', '"run/model.keras"')
    exec(code.replace("epochs=30", "epochs=1").replace("size=416", "size=64"), names)
    assert list(names[result].class_names) == ["disc", "square", "triangle"]


def test_the_worked_example_has_the_products_numbers():
    (code,), names = examples("docs/how-it-works.md"), {}
    exec(code, names)
    page = (ROOT / "docs" / "how-it-works.md").read_text("utf-8")
    assert f"predictor {int(names['targets']['predictors'][0, 0])}" in page
    for term in "box", "objectness", "class":
        assert f"| {names['logs'][f'{term}_loss']:.3f} |" in page


def test_the_notebook(need, run, shapes, tmp_path):
    need(find_spec("nbclient") and find_spec("ipykernel"), "nbclient and ipykernel")
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "examples" / "photos_to_tflite.ipynb", 4)
    notebook.cells[1].source += f"\nPHOTOS, START, EPOCHS = {str(shapes)!r}, {str(run)!r}, 2"
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    assert "image/png" in notebook.cells[-1].outputs[-1].data
    assert yolo.evaluate(tmp_path / "model.tflite", shapes).ap50 > 0.5


def test_the_commands_parse():
    lines = [
        line
        for page in PAGES
        for line in re.findall(r"(?m)^    keras-yolov3 (.*)", page.read_text("utf-8"))
    ]
    assert len(lines) > 10
    for line in lines:
        make_parser().parse_args(shlex.split(line, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            assert f"#-{heading}\n" in target.read_text("utf-8").lower().replace(" ", "-")
