import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

import keras_yolov3 as yolo
from keras_yolov3.acceleration.hardware import uses_onednn
from keras_yolov3.cli.main import main
from keras_yolov3.datasets.shapes import write_shapes
from tools import peers

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Commands in other processes then use the same kernels as this one, and so repeat its runs.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(uses_onednn())))

# So that no test downloads a preset. In capitals, because gRPC heeds the other spelling.
os.environ["HTTPS_PROXY"] = "http://127.0.0.1:9"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def need():
    """`need(found, what)` skips a test whose data or peer is missing, but fails it in CI."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def shared(need):
    """The folder of real datasets and trained weights, which is no part of this project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    need(folder.is_dir(), "../shared/data")
    return folder


@pytest.fixture(scope="session")
def offline(need):
    """What to put before a command that calls an outside host, as MediaPipe and Chromium do."""
    works = shutil.which("unshare") and not subprocess.run([*peers.OFFLINE, "true"]).returncode
    need(works, "`unshare --net` and `ip`")
    return peers.OFFLINE


@pytest.fixture(scope="session")
def peer(need, request):
    """`peer(name, script, *args)` runs Python in a peer's environment and returns its JSON."""

    def run(name, script, *args):
        python = need(peers.find(name), f"`python -m tools.peers {name}`")
        calls_home = name in ("mediapipe", "openvino", "labelling")
        alone = request.getfixturevalue("offline") if calls_home else []
        command = [*alone, python, "-I", script, *args]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])

    return run


@pytest.fixture(scope="session")
def browser(need, offline, tmp_path_factory):
    """`browser(file, script, width)` opens a file in a Chromium frame, and gives what the script
    returns. That is the body of an async function, with the frame's document as `page`."""
    need(shutil.which("chromium"), "Chromium")

    def run(file, script, width=1280):
        folder = tmp_path_factory.mktemp("site")
        shutil.copy(file, folder / f"file{file.suffix}")
        (folder / "index.html").write_text(
            f"""<script>const run = async (page) => {{ {script} }};
            const post = (result) => fetch("/", {{method: "POST", body: JSON.stringify(result)}});
            </script><iframe src="file{file.suffix}" width="{width}" height="800"
            onload="run(this.contentDocument).then(post, (e) => post(String(e)))"></iframe>"""
        )
        command = [*offline, sys.executable, peers.ROOT / "tools/devices/in_browser.py", folder]
        return json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)

    return run


@pytest.fixture(scope="session")
def new_tracker(need):
    """The `Tracker` class, for tests that need its extra."""
    need(find_spec("trackers"), "the `track` extra")
    from keras_yolov3.inference.video.tracking import Tracker

    return Tracker


@pytest.fixture(scope="session")
def darknet(need):
    """The folder of Debian's darknet package."""
    folder = Path("/usr/share/darknet")
    need(folder.is_dir(), "Debian's darknet package")
    return folder


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """A small drawn dataset's folder."""
    folder = tmp_path_factory.mktemp("data") / "shapes"
    write_shapes(folder, {"train": 48, "val": 12, "test": 6}, (120, 160))
    return folder


@pytest.fixture(scope="session")
def photos(shapes):
    return sorted(shapes.glob("val/images/*"))


@pytest.fixture(scope="session")
def run(shapes, tmp_path_factory):
    """The folder of a small run that has learnt the shapes."""
    folder = tmp_path_factory.mktemp("runs") / "run"
    yolo.train(
        shapes,
        folder,
        model="yolov3-tiny",
        width=0.25,
        size=128,
        epochs=24,
        lr=5e-3,
        optimizer="adamw",  # the quicker at this size
        precision="float32",
    )
    return folder


@pytest.fixture(scope="session")
def saved_model(run, tmp_path_factory):
    return yolo.export(run / "model.keras", tmp_path_factory.mktemp("served"), "savedmodel").path


@pytest.fixture(scope="session")
def int8_file(run, shapes, tmp_path_factory):
    path = tmp_path_factory.mktemp("int8") / "int8.tflite"
    return yolo.export(run / "model.keras", path, quantize="int8", data=shapes).path


@pytest.fixture(scope="session")
def fastest(shared):
    """Real trained weights, on COCO's classes."""
    return shared / "yolo-fastest" / "yolo-fastest-1.1-xl.weights"


@pytest.fixture(scope="session")
def coco_int8(shared, fastest, tmp_path_factory):
    """The report of their export to int8."""
    path = tmp_path_factory.mktemp("int8") / "xl.tflite"
    return yolo.export(fastest, path, quantize="int8", data=shared / "coco128")


@pytest.fixture
def cli(capsys):
    """`cli(*arguments)` runs a command here, and returns its status, output and errors."""

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
