from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils

import keras_yolov3 as yolo
from keras_yolov3.acceleration.folding import folded_arrays, run_folded
from keras_yolov3.deploy.equalization import equalized
from keras_yolov3.deploy.int8 import Int8Network
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.files.images import read_input, read_photo
from tests.support import assert_same, examples, rows, small_model
from tools.networks import enliven


@pytest.fixture(scope="module")
def files(run, int8_file, photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tflite")
    found = {
        kind: yolo.export(run / "model.keras", folder / f"{kind}.tflite", quantize=kind).path
        for kind in ("float16", "dynamic")
    }
    full = yolo.export(
        enliven(small_model(architecture="yolov3"), photos[0]), folder / "full.tflite"
    )
    return found | {"float32": run / "model.tflite", "int8": int8_file, "three heads": full.path}


def op_names(path):
    model = flatbuffer_utils.read_model(str(path))
    (graph,) = model.subgraphs
    return [flatbuffer_utils.opcode_to_name(model, op.opcodeIndex) for op in graph.operators], graph


@pytest.mark.parametrize("kind", ["float32", "float16", "dynamic", "int8", "three heads"])
def test_every_file_has_one_interface_and_static_builtin_ops(files, kind):
    interpreter = Interpreter(str(files[kind]))
    tensors = [*interpreter.get_input_details(), *interpreter.get_output_details()]
    assert [(t["name"], t["shape"].tolist(), t["dtype"]) for t in tensors] == [
        ("image", [1, 96, 128, 3], np.uint8),
        ("location", [1, 100, 4], np.float32),
        ("category", [1, 100], np.float32),
        ("score", [1, 100], np.float32),
        ("number of detections", [1], np.float32),
    ]
    ops, graph = op_names(files[kind])
    assert "NON_MAX_SUPPRESSION_V4" in ops
    assert "CUSTOM" not in ops
    assert max(len(t.shape) for t in graph.tensors if t.shape is not None) <= 4
    assert all(t.shapeSignature is None or min(t.shapeSignature) >= 0 for t in graph.tensors)


@pytest.mark.parametrize(("kind", "most"), [("float16", 0.6), ("dynamic", 0.4), ("int8", 0.4)])
def test_quantized_files_are_smaller_and_as_good(files, shapes, kind, most):
    assert files[kind].stat().st_size < most * files["float32"].stat().st_size
    assert yolo.evaluate(files[kind], shapes).ap > yolo.evaluate(files["float32"], shapes).ap - 0.03


def test_int8_scores_stay_fine_grained(int8_file, photos):
    scores = np.concatenate([found.scores for found in yolo.Detector(int8_file, 0.005)(photos)])
    assert len(set(scores)) > 0.6 * len(scores) > 30


def test_int8_of_real_depthwise_weights_keeps_its_accuracy(coco_int8):
    assert coco_int8.ap_after > coco_int8.ap_before - 0.015 > 0.2


def test_raw_int8_is_all_integer(run, shapes, tmp_path):
    report = yolo.export(
        run / "model.keras", tmp_path / "raw.tflite", quantize="int8", raw=True, data=shapes
    )
    assert report.ap_after > 0.3
    assert {
        t["dtype"] for t in Interpreter(str(report.path)).get_tensor_details() if t["name"]
    } <= {np.uint8, np.int8, np.int32}
    with pytest.raises(yolo.InputError, match="raw heads"):
        yolo.Detector(report.path)


def test_equalizing_evens_the_channels_and_changes_no_result(run, photos):
    model = yolo.load_model(run / "model.keras")
    weights, pixels = folded_arrays(model), read_input(photos[0], model.size, "letterbox")[0][None]
    peaks = {
        index: np.geomspace(0.01, 10, conv.filters) for index, conv in model.plan.convs.items()
    }
    changed = equalized(model.plan, weights, peaks)
    gain = changed[0][1] / weights[0][1]
    assert gain[0] > 5 * gain[-1]
    for before, after in zip(
        *(run_folded(model.plan, w, pixels) for w in (weights, changed)), strict=True
    ):
        np.testing.assert_allclose(before, after, atol=1e-3)


def test_sparing_sensitive_layers_brings_int8_nearer(run, photos):
    model = yolo.load_model(run / "model.keras")
    inputs = [read_input(photo, model.size, "letterbox")[0] for photo in photos]
    network, pixels = Int8Network(model, inputs, raw=False), np.float32(inputs)

    def error():
        return np.abs(np.tanh(network(pixels)[1] / 2) - np.tanh(model(pixels)[1] / 2)).mean()

    plain = error()
    assert network.spare_most_sensitive(0.5) == 6
    assert error() < 0.8 * plain


@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_mediapipe_finds_our_labels_and_boxes(peer, files, shapes, kind):
    split, detector = yolo.load_dataset(shapes)["val"], yolo.Detector(files[kind], 0.005)
    script = Path(__file__).with_name("in_mediapipe.py")
    results, found = (
        peer("mediapipe", script, files[kind], "96", "128", *(s.image for s in split)),
        [],
    )
    for sample, result in zip(split, results, strict=True):
        boxes, scores, names = zip(*result, strict=True)
        labels = np.int32([split.class_names.index(name) for name in names])
        found.append(
            yolo.Detections(
                np.float32(boxes), np.float32(scores), labels, split.class_names, sample.size
            )
        )
    assert_same(rows(found[0]), rows(detector(split[0].image)), pixels=3, score=0.1, over=0.4)
    assert Scoring(split, found).metrics.ap50 == pytest.approx(
        yolo.evaluate(detector, split).ap50, abs=0.03
    )


def test_the_documented_script_needs_only_litert_and_numpy(
    peer, run, photos, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("model.tflite").symlink_to(run / "model.tflite")
    np.save("pixels.npy", pixels := read_photo(photos[0])[:96, :128])
    (script,) = examples("docs/mobile.md")
    Path("script.py").write_text(
        f"import json, numpy\npixels = numpy.load('pixels.npy')\n{script}\n"
        "print(json.dumps([location.tolist(), score.tolist(), category.tolist()]))"
    )
    location, scores, labels = (np.array(part[0]) for part in peer("litert", "script.py"))
    found = location[:, [1, 0, 3, 2]] * [128, 96, 128, 96], scores, labels
    assert_same(found, rows(yolo.Detector(run / "model.keras", 0.005)(pixels)))


def test_settings_are_recorded_and_cannot_be_changed_afterwards(run, photos, tmp_path):
    path = yolo.export(
        run / "model.keras", tmp_path / "m.tflite", size=160, score=0.1, iou=0.6, max_detections=2
    ).path
    detector = yolo.Detector(path, 0.005)
    assert (detector.spec.size, detector.spec.score, detector.spec.iou) == ((160, 160), 0.1, 0.6)
    assert max(map(len, detector(photos))) == 2
    with pytest.raises(yolo.InputError, match=r"exported with iou 0\.6"):
        yolo.Detector(path, iou=0.3)
