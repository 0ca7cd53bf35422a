import base64
import json
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from keras_yolov3.files.images import read_photo
from tests.support import assert_same, encoded, examples, rows

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def loaded(saved_model):
    return tf.saved_model.load(str(saved_model))


@pytest.fixture(scope="module")
def detector(run):
    return yolo.Detector(run / "model.keras", 0.005)


def row(outputs, image):
    return [np.asarray(outputs[key][image]) for key in ("boxes", "scores", "labels")]


def test_every_format_gives_the_same_detections_on_the_same_pixels(
    run, saved_model, detector, photos
):
    inputs = [read_photo(photo)[:96, :128] for photo in photos[:4]]
    for other in saved_model, saved_model.parent, run / "model.tflite":
        for expected, found in zip(
            detector(inputs), yolo.Detector(other, 0.005)(inputs), strict=True
        ):
            assert_same(rows(expected), rows(found), pixels=0.01, score=1e-4, over=0.01)


def test_a_mixed_batch_equals_each_alone_and_survives_a_bad_image(loaded, detector, photos):
    tall = encoded(np.rot90(read_photo(photos[1])).repeat(2, 0).repeat(2, 1))
    files = [photos[0].read_bytes(), b"broken", tall]
    outputs = loaded.signatures["serving_default"](tf.constant(files))
    assert {value.shape[0] for value in outputs.values()} == {3}
    assert outputs["ok"].numpy().tolist() == [True, False, True]
    assert outputs["num_detections"][1] == 0
    for image in 0, 2:
        alone, expected = (
            loaded.signatures["serving_default"](tf.constant([files[image]])),
            detector(files[image]),
        )
        assert_same(row(outputs, image), row(alone, 0), pixels=0.01, score=1e-5)
        assert_same(row(outputs, image), rows(expected), score=0.02)
        assert outputs["names"][image, 0].numpy().decode() == expected.names[0]


def test_real_photos_in_every_orientation(shared, fastest, tmp_path):
    model = yolo.load_model(fastest)
    served = tf.saved_model.load(str(yolo.export(model, tmp_path, "savedmodel").path))
    files = [path.read_bytes() for path in sorted((shared / "exif").glob("*.jpg"))]
    outputs = served.signatures["serving_default"](tf.constant(files))
    assert outputs["ok"].numpy().tolist() == [True] * 9
    for image, found in enumerate(yolo.Detector(model, 0.005)(files)):
        assert found.size == (1200, 1800)
        assert_same(
            row(outputs, image), rows(found), pixels=4, score=0.005, over=found.scores[0] * 0.7
        )


def test_tensorflow_2_20_runs_it_and_its_warm_up(peer, saved_model, detector, photos, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(photos[0].read_bytes()[:1500])
    outputs = peer("serving", HERE / "in_serving.py", saved_model, photos[0], tmp_path / "cut.jpg")
    assert outputs["version"].startswith("2.20")
    assert (outputs["warm"], outputs["ok"]) == ([True, True], [True, False])
    assert_same(row(outputs, 0), rows(detector(photos[0])), score=0.02)


@pytest.mark.parametrize("multi_label", [True, False])
def test_garbage_in_the_padding_of_nms_harms_nothing(
    peer, run, photos, tmp_path, monkeypatch, multi_label
):
    nms = tf.raw_ops.NonMaxSuppressionV4

    def as_on_cuda(**arguments):
        kept, count = nms(**arguments)
        places = tf.range(arguments["max_output_size"])
        return tf.where(places < count, kept, (places % 2 * 2 - 1) * 2**30), count

    settings = {"score": 0.2, "multi_label": multi_label}
    expected = yolo.Detector(run, **settings)(photos[0])
    monkeypatch.setattr(tf.raw_ops, "NonMaxSuppressionV4", as_on_cuda)
    folder = yolo.export(run, tmp_path, "savedmodel", **settings).path
    (empty := tmp_path / "empty.png").write_bytes(encoded(np.full((96, 128, 3), 128, np.uint8)))
    outputs = peer("serving", HERE / "in_serving.py", folder, photos[0], empty)
    assert outputs["warm"] == [True, True]
    assert outputs["num_detections"] == [len(expected), 0]
    assert outputs["names"][0] == expected.names + [""] * (100 - len(expected))


@pytest.mark.parametrize("signature", ["serving_default", "serving_pixels"])
def test_a_gpu_is_left_only_the_network(loaded, signature):
    graph = loaded.signatures[signature].graph.as_graph_def()
    functions = {function.signature.name: function for function in graph.library.function}

    def unpinned(nodes):
        for node in nodes:
            if "CPU" not in node.device:
                calls = node.op.endswith("PartitionedCall")
                yield from (
                    unpinned(functions[node.attr["f"].func.name].node_def) if calls else [node.op]
                )

    assert set(unpinned(graph.node)) - {"Const", "Identity", "NoOp", "Placeholder"} == {
        *("Cast", "Conv2D", "BiasAdd", "LeakyRelu", "MaxPool", "ConcatV2", "Reshape"),
        *("Shape", "StridedSlice"),
    }


def test_the_documented_clients(peer, saved_model, detector, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(photos[0], "photo.jpg")
    rest, grpc = examples("docs/serving.md")
    Path("rest.py").write_text(rest)
    Path("rpc.py").write_text(grpc)
    results = peer("serving", HERE / "documented_clients.py", saved_model, "rest.py", "rpc.py")
    np.testing.assert_allclose(
        [boxes[0] for boxes in results], [detector(photos[0]).boxes[0]] * 2, atol=0.5
    )


@pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="needs tensorflow_model_server"
)
def test_the_real_server(saved_model, detector, photos):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        f"--rest_api_port={port}",
        "--model_name=yolo",
        f"--model_base_path={saved_model.parent}",
    ]
    body = json.dumps({"instances": [{"b64": base64.b64encode(photos[0].read_bytes()).decode()}]})
    with subprocess.Popen(["tensorflow_model_server", *options]) as server:
        for _ in range(60):
            try:
                reply = urllib.request.urlopen(
                    f"http://127.0.0.1:{port}/v1/models/yolo:predict", body.encode()
                )
                (found,) = json.load(reply)["predictions"]
                break
            except OSError:
                time.sleep(1)
        server.terminate()
    assert_same(
        [found[key] for key in ("boxes", "scores", "labels")], rows(detector(photos[0])), score=0.02
    )


def test_each_export_is_the_next_version(run, saved_model, tmp_path):
    shutil.copytree(saved_model, tmp_path / "9")
    assert yolo.export(run / "model.keras", tmp_path, "savedmodel").path == tmp_path / "10"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "9"]
