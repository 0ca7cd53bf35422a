"""The `.tflite` files in the real runtimes of phones and browsers."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.tools import flatbuffer_utils

import keras_yolov3 as yolo
from keras_yolov3.architecture.plan import Conv, Plan, Yolo
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.datasets.checks import sample_evenly
from keras_yolov3.deploy.agreement import TOLERANCES, agreement
from keras_yolov3.files.images import read_input, read_photo
from keras_yolov3.inference.engines.litert import LiteRTEngine
from tests.support import assert_same, rows, small_model
from tools import peers
from tools.devices.engines import DEVICES, DeviceEngine
from tools.networks import enliven


@pytest.fixture(scope="module")
def on_device(need, offline):
    """`on_device(device, path, photos, kind)` gives the engine, and if it agrees with our CPU."""

    def compare(device, path, photos, kind=None, shift=0):
        peer, _ = DEVICES[device]
        need(peers.find(peer), f"`python -m tools.peers {peer}`")
        need(peer != "web" or shutil.which("chromium"), "Chromium")
        engine = DeviceEngine(path, device)
        inputs = [read_input(photo, engine.spec.size, engine.spec.resize)[0] for photo in photos]
        tolerance = TOLERANCES[kind or ("float16" if device == "gpu-float16" else None)]
        found = engine(np.roll(inputs, shift, axis=2))
        alike = agreement(LiteRTEngine(path)(inputs), found, engine.spec, tolerance)
        assert alike.is_telling
        return engine, alike.holds(tolerance)

    return compare


@pytest.fixture(scope="module")
def coco(shared):
    return yolo.load_dataset(shared / "coco128")


@pytest.fixture(scope="module")
def coco_file(fastest, tmp_path_factory):
    return yolo.export(fastest, tmp_path_factory.mktemp("coco") / "xl.tflite").path


def network_ops(path):
    """How many ops come before the decoding, which begins at the first float64 tensor."""
    (graph,) = flatbuffer_utils.read_model(str(path)).subgraphs
    late = {i for i, t in enumerate(graph.tensors) if t.type == flatbuffer_utils.TensorType.FLOAT64}
    computed, early = set(graph.inputs), 0
    for op in graph.operators:
        if not late.isdisjoint([*op.inputs, *op.outputs]):
            late.update(op.outputs)
        elif not computed.isdisjoint(op.inputs):  # and does not merely unpack weights
            computed.update(op.outputs)
            early += 1
    return early


@pytest.mark.parametrize("device", DEVICES)
def test_eighty_classes_on_real_photos(on_device, coco_file, coco, device):
    engine, agrees = on_device(device, coco_file, [s.photo for s in sample_evenly(coco["val"], 2)])
    assert agrees
    if engine.peer == "gpu":
        assert engine.ops_on_gpu == network_ops(coco_file)


@pytest.mark.parametrize("device", ["gpu-float16", "arm", "browser"])
def test_int8_on_real_photos(on_device, coco_int8, coco, device):
    photos = [sample.photo for sample in sample_evenly(coco["val"], 3)]
    assert on_device(device, coco_int8.path, photos, "int8")[1]


@pytest.mark.parametrize("device", ["gpu-float16", "arm", "browser"])
def test_one_detection_an_object(on_device, run, photos, device):
    engine, agrees = on_device(device, run / "model.tflite", photos[:6])
    assert agrees
    assert not engine.spec.multi_label
    if engine.peer == "gpu":  # tiny is the network that the decoding comes nearest to in length
        assert engine.ops_on_gpu == network_ops(run / "model.tflite")


@pytest.mark.usefixtures("on_device")
def test_the_manuals_script_gives_boxes_in_the_photos_pixels(need, run, photos):
    need(peers.find("web") and shutil.which("chromium"), "`python -m tools.peers web` and Chromium")
    tall = np.rot90(read_photo(photos[0])).repeat(2, 0).repeat(2, 1)[:, :200].copy()
    for photo in tall, read_photo(photos[1])[20:100]:
        (found,) = DeviceEngine(run / "model.tflite", "browser")([photo])
        clipped = found[0].clip(0, photo.shape[1::-1] * 2), *found[1:]
        assert_same(clipped, rows(yolo.Detector(run, 0.005)(photo)), pixels=3, score=0.1, over=0.4)


def unusual():
    cfg = read_cfg(Path(__file__).parents[1] / "darknet" / "unusual.cfg")
    return yolo.YOLOv3(["a", "b"], cfg.plan, size=cfg.size, anchors=cfg.anchors)


@pytest.mark.parametrize(
    ("make", "quantize", "device"),
    [
        # Seeded weights magnify float16's rounding over so many layers, as trained ones do not.
        (lambda: small_model(architecture="yolov3-spp"), "float16", "gpu-float32"),
        (unusual, None, "gpu-float16"),
    ],
    ids=["three heads", "every kind of layer"],
)
def test_the_gpu_takes_the_whole_network(on_device, photos, tmp_path, make, quantize, device):
    path = yolo.export(enliven(make(), photos[0]), tmp_path / "m.tflite", quantize=quantize).path
    engine, agrees = on_device(device, path, photos[:2])
    assert agrees
    assert engine.ops_on_gpu == network_ops(path)


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_network_so_short_that_the_gpu_takes_the_decoding(
    on_device, photos, tmp_path, multi_label
):
    layers = Conv(16, 8, 8), Conv(16, 4, 4), Conv(1, 1, batch_norm=False, activation="linear")
    names = [str(label) for label in range(80)]
    model = yolo.YOLOv3(
        names, Plan((*layers, Yolo((0, 1)))), size=256, anchors=[(60, 60), (90, 70)]
    )
    path = tmp_path / "m.tflite"
    yolo.export(enliven(model, photos[0]), path, multi_label=multi_label)
    engine, agrees = on_device("gpu-float16", path, photos[:3])
    assert agrees
    assert engine.ops_on_gpu > network_ops(path)


def test_the_comparison_fails_for_boxes_a_few_pixels_off(on_device, run, photos):
    assert not on_device("gpu-float16", run / "model.tflite", photos[:3], shift=8)[1]
