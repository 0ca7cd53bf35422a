"""Our networks against the two programs that run Darknet's files."""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from keras import ops, tree
from PIL import Image

import keras_yolov3 as yolo
from keras_yolov3.architecture.official import ARCHITECTURES, COCO_ANCHORS, official_plan
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.darknet.weights import write_weights
from keras_yolov3.files.images import read_input
from keras_yolov3.model import blocks
from tests.support import assert_same, rows
from tools.networks import enliven
from tools.opencv_peer import OpenCVDetector

SIZE = 160, 224
SCORE = 0.05


@pytest.fixture(scope="module", autouse=True)
def opencv_4(need):
    need(hasattr(cv2.dnn, "readNetFromDarknet"), "opencv-python-headless<5")


def input_file(photo, model, folder):
    """The photo as the network takes it, stored without loss, so that no peer need resize."""
    pixels, _ = read_input(photo, model.size, model.spec.resize)
    Image.fromarray(pixels).save(folder / "input.png")
    return pixels


def in_darknet(model, pixels, folder):
    np.save(folder / "input.npy", pixels)
    files = [folder / name for name in ("model.cfg", "model.weights", "input.npy", "result.npz")]
    script, layers = (
        Path(__file__).with_name("run_darknet.py"),
        [str(i - 1) for i in model.plan.yolos],
    )
    subprocess.run(
        [sys.executable, script, *files, str(SCORE), *layers], check=True, capture_output=True
    )
    *heads, found = (
        np.load(files[-1])[key] for key in [*(f"arr_{i}" for i in range(len(layers))), "rows"]
    )
    boxes = np.hstack([found[:, :2] - found[:, 2:4] / 2, found[:, :2] + found[:, 2:4] / 2])
    return heads, (boxes.clip(0, model.size[::-1] * 2), found[:, 4], found[:, 5])


def in_opencv(model, pixels, folder):
    peer = OpenCVDetector(folder / "model.cfg", folder / "model.weights", model.size, SCORE)
    heads = peer.forward(pixels[..., ::-1], [f"conv_{index - 1}" for index in model.plan.yolos])
    return [head[0].transpose(1, 2, 0) for head in heads], peer(folder / "input.png")


def worst_difference(model, pixels, heads):
    pairs = zip(tree.flatten(model(pixels[None])), heads, strict=True)
    return max(np.abs(ours[0] - theirs).max() / np.ptp(theirs) for ours, theirs in pairs)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def official(request, darknet, tmp_path_factory):
    """A seeded network, its input, and what both peers make of them with Debian's own cfg."""
    folder, photo = tmp_path_factory.mktemp("official"), darknet / "data" / "dog.jpg"
    cfg = (darknet / "cfg" / f"{request.param}.cfg").read_text()
    for key, value in {"batch": 1, "subdivisions": 1, "height": SIZE[0], "width": SIZE[1]}.items():
        cfg = re.sub(rf"(?m)^{key}=\d+", f"{key}={value}", cfg)
    (folder / "model.cfg").write_text(cfg)
    model = enliven(yolo.YOLOv3([str(n) for n in range(80)], request.param, size=SIZE), photo)
    write_weights(folder / "model.weights", model)
    pixels = input_file(photo, model, folder)
    results = [peer(model, pixels, folder) for peer in (in_darknet, in_opencv)]
    (folder / "model.weights").unlink()
    return model, pixels, results


def test_heads_and_boxes_match_both_peers(official):
    model, pixels, results = official
    found = yolo.Detector(model, SCORE)(pixels)
    for heads, boxes in results:
        assert worst_difference(model, pixels, heads) < 1e-3
        assert_same(rows(found), boxes, score=5e-3, over=found.scores[:50].min() + 0.01)


def test_the_comparison_fails_with_keras_default_epsilon(official, monkeypatch):
    model, pixels, results = official
    for block in model.blocks().values():
        if block.conv.batch_norm:
            monkeypatch.setattr(block.norm, "epsilon", 1e-3)
    assert worst_difference(model, pixels, results[0][0]) > 1e-3


def test_the_comparison_fails_with_same_padding_at_stride_two(official, monkeypatch):
    model, pixels, results = official
    monkeypatch.setattr(
        blocks, "convolve", lambda x, kernel, conv: ops.conv(x, kernel, conv.stride, "same")
    )
    has_strides = any(conv.stride == 2 for conv in model.plan.convs.values())
    assert (worst_difference(model, pixels, results[0][0]) > 1e-3) == has_strides


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_built_in_plans_are_the_official_cfg_files(darknet, architecture):
    cfg = read_cfg(darknet / "cfg" / f"{architecture}.cfg")
    assert (cfg.plan, cfg.anchors) == (official_plan(architecture, 80), COCO_ANCHORS[architecture])


@pytest.mark.parametrize("peer", [in_darknet, in_opencv])
@pytest.mark.usefixtures("darknet")
def test_a_model_trained_here_gives_the_same_boxes(run, photos, tmp_path, peer):
    model = yolo.load_model(run / "model.keras")
    yolo.export(model, tmp_path, "darknet")
    pixels = input_file(photos[0], model, tmp_path)
    found = yolo.Detector(model, SCORE, multi_label=True)(pixels)  # as both peers report
    assert_same(rows(found), peer(model, pixels, tmp_path)[1], score=0.01)


@pytest.mark.parametrize("name", ["unusual.cfg", "excited.cfg"])
def test_every_kind_of_layer_matches_opencv(darknet, tmp_path, name):
    cfg = read_cfg(Path(__file__).with_name(name))
    photo = darknet / "data" / "dog.jpg"
    model = enliven(yolo.YOLOv3(["a", "b"], cfg.plan, size=cfg.size, anchors=cfg.anchors), photo)
    yolo.export(model, tmp_path, "darknet")
    pixels = input_file(photo, model, tmp_path)
    heads, boxes = in_opencv(model, pixels, tmp_path)
    assert worst_difference(model, pixels, heads) < 1e-3
    assert_same(rows(yolo.Detector(model, SCORE)(pixels)), boxes, score=5e-3)
    yolo.export(model, tmp_path / "model.tflite")
    assert_same(rows(yolo.Detector(tmp_path / "model.tflite", SCORE)(pixels)), boxes, score=5e-3)
