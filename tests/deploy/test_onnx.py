import logging
import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import keras_yolov3 as yolo
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.deploy.agreement import TOLERANCES, agreement
from keras_yolov3.files.images import encode_photo, read_input
from keras_yolov3.inference.engines.onnx import onnx_session
from keras_yolov3.inference.engines.openvino import PRECISION_KEY
from tests.support import assert_same, examples, rows, small_model
from tools.networks import enliven

SCRIPT = Path(__file__).with_name("in_onnx_peer.py")


@pytest.fixture(scope="module", autouse=True)
def _extra(need):
    need(find_spec("tf2onnx"), "the onnx extra")


@pytest.fixture(scope="module")
def reports(run, shapes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    return {
        None: yolo.export(run, folder / "float.onnx"),
        "int8": yolo.export(run, folder / "int8.onnx", quantize="int8", data=shapes),
    }


def agrees(found, model, photos, quantize=None):
    source = yolo.Detector(model, 0.005)
    found = [(np.float32(b).reshape(-1, 4), np.float32(s), np.int32(c)) for b, s, c in found]
    spec = source.spec.changed(size=(8192, 8192))  # boxes are in the photos' pixels
    alike = agreement([*map(rows, source(list(photos)))], found, spec, TOLERANCES[quantize])
    return alike.is_telling and alike.holds(TOLERANCES[quantize])


@pytest.mark.parametrize("quantize", [None, "int8"])
def test_the_file_is_valid_and_has_one_interface(reports, run, quantize):
    import onnx

    onnx.checker.check_model(path := reports[quantize].path, full_check=True)
    session, spec = onnx_session(path), yolo.load_model(run).spec
    assert {port.name: port.shape for port in session.get_inputs() + session.get_outputs()} == {
        "image": [1, *spec.size, 3],
        "boxes": [1, 100, 4],
        "scores": [1, 100],
        "labels": [1, 100],
        "num_detections": [1],
    }
    assert yolo.Detector(path, 0.005).spec == spec


def test_onnx_runtime_gives_the_keras_models_boxes(reports, run, photos):
    for pair in zip(
        *(yolo.Detector(m)(photos[:6]) for m in (run, reports[None].path)), strict=True
    ):
        assert_same(*map(rows, pair), pixels=0.01, score=1e-4, over=0.3)


def test_int8_is_smaller_and_as_good(reports):
    assert reports["int8"].megabytes < 0.4 * reports[None].megabytes
    assert reports["int8"].ap_after > reports["int8"].ap_before - 0.02 > 0.3


@pytest.mark.parametrize(
    ("runtime", "quantize", "tolerance"),
    [
        ("openvino", None, None),
        ("bfloat16", None, "int8"),
        ("openvino", "int8", "int8"),
        ("avx2", "int8", "int8"),
    ],
)
def test_openvino_runs_it_with_no_tensorflow_or_telemetry(
    peer, reports, run, photos, runtime, quantize, tolerance
):
    found = peer("openvino", SCRIPT, runtime, reports[quantize].path, *photos)
    assert agrees(found, run, photos, tolerance)


def test_opencv_5_runs_it(peer, reports, run, photos, tmp_path):
    inputs, size = [tmp_path / f"{i}.png" for i in range(8)], yolo.load_model(run).size
    for path, photo in zip(inputs, photos, strict=False):
        path.write_bytes(encode_photo(read_input(photo, size, "letterbox")[0], "PNG"))
    assert agrees(peer("device", SCRIPT, "opencv", reports[None].path, *inputs), run, inputs)


def test_onnx_runtime_is_told_not_to_report_before_it_loads(reports):
    program = f"""
import os, sys, keras_yolov3 as yolo
def watch(event, args):
    if event == "import" and args[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
yolo.Detector({str(reports[None].path)!r})
assert "tensorflow" not in sys.modules
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output([sys.executable, "-c", program], env=env).split() == [b"1"]


def test_every_kind_of_layer_and_several_labels_an_object(photos, tmp_path):
    cfg = read_cfg(Path(__file__).parents[1] / "darknet" / "unusual.cfg")
    model = enliven(
        yolo.YOLOv3(["a", "é"], cfg.plan, size=cfg.size, anchors=cfg.anchors), photos[0]
    )
    detector = yolo.Detector(yolo.export(model, tmp_path / "m.onnx").path, 0.005)
    assert detector.class_names == ("a", "é")
    assert agrees([*map(rows, detector(photos[:4]))], model, photos[:4])


def test_a_model_that_detects_nothing_is_checked_by_its_heads(tmp_path):
    report = yolo.export(small_model(), tmp_path / "m.onnx", score=0.5)
    assert report.agreement.logits < 1e-4
    assert not len(yolo.Detector(report.path)(np.zeros((50, 50, 3), np.uint8)))


def test_bfloat16_is_allowed_only_where_ap_was_measured(reports, run, shapes, tmp_path, caplog):
    def allowed(path):
        return PRECISION_KEY in onnx_session(path).get_modelmeta().custom_metadata_map

    with caplog.at_level(logging.INFO, "keras_yolov3"):
        measured = yolo.export(run, tmp_path / "m.onnx", data=shapes).path
    (change,) = (record.args[0] for record in caplog.records if "bfloat16" in record.msg)
    assert abs(change) < 0.03
    assert allowed(measured) == (change >= -0.005)
    assert not allowed(reports[None].path)


def test_the_report_says_when_int8_is_slower(reports):
    assert reports["int8"].float_milliseconds > 0
    timed = replace(reports["int8"], milliseconds=5.0)
    assert "the .onnx takes 4.0 ms" in str(replace(timed, float_milliseconds=4.0))
    assert "slower" not in str(replace(timed, float_milliseconds=6.0))


def test_bad_files_and_options_are_refused(reports, run, tmp_path):
    (cut := tmp_path / "cut.onnx").write_bytes(reports[None].path.read_bytes()[:5000])
    (other := tmp_path / "other.onnx").write_bytes(b"someone else's")
    for call, message in [
        (lambda: yolo.Detector(cut), "cut off"),
        (lambda: yolo.Detector(other), "not an .onnx file from this package"),
        (lambda: yolo.Detector(reports[None].path, iou=0.6), "Export it again"),
        (lambda: yolo.Detector(run / "model.tflite", precision="float32"), "precision"),
        (lambda: yolo.export(run, other, overwrite=True), "other.onnx"),
        (lambda: yolo.export(run, tmp_path / "m.onnx", quantize="float16"), "int8"),
        (lambda: yolo.export(run, tmp_path / "m.onnx", raw=True), "raw"),
    ]:
        with pytest.raises(yolo.InputError, match=message):
            call()
    assert other.read_bytes() == b"someone else's"


def test_the_manuals_script(reports, run, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.onnx").write_bytes(reports[None].path.read_bytes())
    source = yolo.Detector(run, 0.005)
    names = {"pixels": read_input(photos[0], source.spec.size, "letterbox")[0]}
    exec(examples("docs/onnx.md")[0], names)
    assert_same(
        [names[name] for name in ("boxes", "scores", "labels")], source.engine([names["pixels"]])[0]
    )
    assert names["settings"]["class_names"] == list(source.class_names)
