"""The check that every export must pass."""

from importlib import import_module

import numpy as np
import pytest
from tensorflow.python.eager.context import context

import keras_yolov3 as yolo
from keras_yolov3.acceleration.folding import folded_arrays
from keras_yolov3.inference.engines.graphs import GraphEngine


def spoil(monkeypatch, module, row):
    """Have that module's exports get a wrong bias in one output of every anchor."""

    def spoiled(model):
        weights = folded_arrays(model)
        for index in model.plan.outputs:
            kernel, bias = weights[index]
            weights[index] = kernel, bias + np.float32(np.arange(24) % 8 == row) / 2
        return weights

    monkeypatch.setattr(import_module(f"keras_yolov3.deploy.{module}"), "folded_arrays", spoiled)


@pytest.fixture
def blind(run):
    """A trained model that finds nothing anywhere."""
    model = yolo.load_model(run)
    for index in model.plan.yolos:
        bias = model.blocks()[index - 1].bias
        bias.assign(bias - 30 * (np.arange(24) % 8 == 4))
    return model


@pytest.mark.parametrize("row", [0, 4], ids=["boxes", "scores"])
def test_an_export_that_disagrees_leaves_no_file(run, tmp_path, monkeypatch, row):
    spoil(monkeypatch, "precisions", row)
    with pytest.raises(yolo.InputError, match="failed its check"):
        yolo.export(run / "model.keras", tmp_path / "model.tflite")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("out", "options"),
    [
        ("m.tflite", {"quantize": "float16"}),
        ("m.tflite", {"quantize": "int8"}),
        ("m.tflite", {"quantize": "int8", "raw": True}),
        ("m", {"format": "darknet"}),
    ],
)
def test_with_nothing_detected_the_heads_are_compared(blind, shapes, tmp_path, out, options):
    report = yolo.export(blind, tmp_path / out, data=shapes, **options)
    assert report.agreement.compared == 0
    assert report.agreement.logits < 0.3
    assert "raw heads differ" in str(report)


@pytest.mark.parametrize(
    ("module", "out", "format"),
    [("precisions", "m.tflite", "tflite"), ("saved_model", "m", "savedmodel")],
)
def test_wrong_heads_fail_though_nothing_is_detected(
    blind, tmp_path, monkeypatch, module, out, format
):
    spoil(monkeypatch, module, 0)
    with pytest.raises(yolo.InputError, match=r"raw heads differ from the source's by 0\.[45]"):
        yolo.export(blind, tmp_path / out, format)


def test_a_gpus_rounding_does_not_fail_a_sound_file(run, tmp_path, monkeypatch):
    exact = GraphEngine.__call__

    def rounded_unless_on_the_cpu(engine, inputs):
        error = 0 if "CPU" in context().device_name else 0.005
        return [(boxes, scores + error, labels) for boxes, scores, labels in exact(engine, inputs)]

    monkeypatch.setattr(GraphEngine, "__call__", rounded_unless_on_the_cpu)
    alike = yolo.export(run, tmp_path / "model.tflite").agreement
    assert alike.matched == alike.compared > 10
