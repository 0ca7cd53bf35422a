"""The model in the hands of Keras's own tools."""

import ast
import inspect
import subprocess
from importlib.util import find_spec
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from tests.support import small_model
from tools import peers
from tools.networks import enliven

PIXELS = np.random.default_rng(0).uniform(0, 255, (2, 64, 96, 3)).astype(np.float32)


@pytest.fixture(scope="module")
def model(photos):
    return enliven(small_model(), photos[0])


def assert_same_outputs(first, second):
    for one, other in zip(first(PIXELS), second(PIXELS), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)


def test_a_clone_takes_its_weights(model):
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    assert_same_outputs(clone, model)


def test_every_layer_comes_back_from_its_config(model):
    for layer in model.layers:
        copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
        assert copy.get_config() == layer.get_config()


def test_the_summary_lists_the_network_alone(model, capsys):
    model.compile()
    model.summary(line_length=120)
    table = capsys.readouterr().out
    assert ("conv_22" in table, "upsample_19" in table, "loss" in table) == (True, True, False)


@pytest.mark.parametrize(("name", "strides"), [("yolov3", [8, 16, 32]), ("yolov3-tiny", [16, 32])])
def test_the_backbone_is_a_model_of_its_own_that_saves(name, strides, tmp_path):
    backbone = small_model(architecture=name).backbone
    assert [64 // feature.shape[1] for feature in backbone(PIXELS)] == strides
    backbone.save(tmp_path / "backbone.keras")
    assert_same_outputs(keras.saving.load_model(tmp_path / "backbone.keras"), backbone)


def test_freezing_the_backbone_freezes_it_in_the_model():
    one, other = small_model(), small_model()
    one.backbone.trainable = False
    other.freeze_backbone()
    assert one.frozen_parts() == other.frozen_parts() != []
    assert not one.backbone.trainable_weights


def test_keras_exports_it(model, tmp_path):
    model.export(tmp_path, verbose=False)
    served = tf.saved_model.load(str(tmp_path))
    assert_same_outputs(served.serve, model)


def test_decoded_predictions_hold_the_detections(run, photos):
    model = yolo.load_model(run)
    pixels = np.asarray(keras.utils.load_img(photos[0]))[:96, :128]
    boxes, scores = map(np.asarray, model.decode(model.predict(pixels[None], verbose=0)))
    row, label = np.unravel_index(scores[0].argmax(), scores[0].shape)
    best = yolo.Detector(model)(pixels)[0]
    assert (label, scores.max()) == (best.labels[0], pytest.approx(best.scores[0], abs=1e-4))
    np.testing.assert_allclose(boxes[0, row].clip(0, [128, 96] * 2), best.boxes[0], atol=0.01)


def test_a_regulariser_is_added_and_a_second_compile_logs_once(shapes):
    split, model = yolo.load_dataset(shapes)["val"], small_model(("disc", "square", "triangle"))
    batches = yolo.make_pipeline(split, model)
    model.compile(loss=yolo.YOLOLoss(log_heads=2), run_eagerly=True)
    plain = model.evaluate(batches, return_dict=True, verbose=0)
    model.blocks()[0].kernel.regularizer = lambda kernel: keras.ops.sum(kernel * 0) + 3
    model.compile(run_eagerly=True)
    logs = model.evaluate(batches, return_dict=True, verbose=0)
    assert logs["loss"] == pytest.approx(plain["loss"] + 3)
    assert set(plain) - set(logs) == {"head_0_loss", "head_1_loss"}


def test_an_optuna_sweep(need, run, shapes):
    need(find_spec("optuna"), "Optuna")
    import optuna

    data = yolo.load_dataset(shapes)

    def objective(trial):
        model = yolo.load_model(run, class_names=data.class_names)
        model.compile(keras.optimizers.Adam(trial.suggest_categorical("rate", [1e-5, 0.3])))
        callbacks = [yolo.Schedule(), yolo.MeanAveragePrecision(data["val"])]
        logs = model.fit(yolo.make_pipeline(data["train"], model), callbacks=callbacks, verbose=0)
        return logs.history["val_ap"][-1]

    grid = optuna.samplers.GridSampler({"rate": [1e-5, 0.3]})
    study = optuna.create_study(direction="maximize", sampler=grid)
    study.optimize(objective, n_trials=2)
    assert study.best_params == {"rate": 1e-5}


def test_the_one_private_method_of_keras_that_we_override_is_still_called():
    """Without the override, `fit` fails across machines: see `test_two_processes...`."""
    assert "self._maybe_symbolic_build(" in inspect.getsource(keras.Model.fit)
    keras_own = {*dir(keras.Model()), *dir(keras.optimizers.AdamW())}
    used = {
        node.attr
        for path in Path(yolo.__file__).parent.rglob("*.py")
        if "keras." in (source := path.read_text("utf-8")) and "(keras." in source
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" != node.attr[1:2]
    }
    assert used & keras_own == {"_maybe_symbolic_build"}


def test_the_oldest_versions_that_we_claim(need, run, shapes, tmp_path):
    python = need(peers.find("oldest"), "`python -m tools.peers oldest`")
    script = f"""
import keras, tensorflow, keras_yolov3 as yolo
data = yolo.load_dataset({str(shapes)!r})
model = yolo.load_model({str(run)!r}, class_names=data.class_names[::-1])
model.compile(keras.optimizers.Adam(1e-4))
model.fit(yolo.make_pipeline(data["train"], model), callbacks=[yolo.Schedule()], verbose=0)
file = yolo.export(model, {str(tmp_path / "m.tflite")!r}).path
print(tensorflow.__version__, keras.__version__, yolo.evaluate(file, data).ap50)
"""
    done = subprocess.run([python, "-c", script], capture_output=True, text=True, cwd=peers.ROOT)
    assert done.returncode == 0, done.stderr[-3000:]
    tensorflow, oldest_keras, ap50 = done.stdout.split()
    claimed = (peers.ROOT / "pyproject.toml").read_text("utf-8")
    assert f'"tensorflow>={tensorflow},' in claimed
    assert f'"keras>={oldest_keras},' in claimed
    assert float(ap50) > 0.8
