import json
import os
import subprocess
import sys
from importlib.util import find_spec

import keras
import numpy as np
import pytest

import keras_yolov3 as yolo
from keras_yolov3.acceleration.folding import folded_arrays, run_folded
from keras_yolov3.datasets.dataset import Split
from tests.support import small_model
from tools.networks import enliven


def python(script, *args, **env):
    done = subprocess.run(
        [sys.executable, "-c", script, *args], capture_output=True, text=True, env=os.environ | env
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def eight(shapes):
    data = yolo.load_dataset(shapes)
    return Split("train", data.class_names, data["train"].samples[:8])


@pytest.mark.parametrize(
    ("architecture", "count"),
    [("yolov3", 62_001_757), ("yolov3-tiny", 8_858_734), ("yolov3-spp", 63_052_381)],
)
def test_the_official_networks_have_their_weights(architecture, count):
    assert yolo.YOLOv3([str(n) for n in range(80)], architecture).count_params() == count


def test_predict_gives_raw_heads_at_any_size():
    heads = small_model(architecture="yolov3").predict(np.zeros((2, 64, 160, 3)), verbose=0)
    assert [head.shape for head in heads] == [(2, 2, 5, 24), (2, 4, 10, 24), (2, 8, 20, 24)]


def test_folding_changes_nothing(photos):
    model = enliven(small_model(architecture="yolov3-spp"), photos[0])
    pixels = np.random.default_rng(0).integers(0, 256, (1, 96, 128, 3), np.uint8)
    for folded, plain in zip(
        run_folded(model.plan, folded_arrays(model), pixels), model(pixels), strict=True
    ):
        np.testing.assert_allclose(folded, plain, atol=2e-3, rtol=1e-4)


def test_eight_images_of_one_class_are_learnt_and_found_in_a_new_process(eight, tmp_path):
    samples = [
        type(s)(s.name, s.image, s.size, s.boxes, s.labels * 0, s.crowd, s.difficult) for s in eight
    ]
    split = Split("train", ("thing",), samples)
    keras.utils.set_random_seed(0)
    model = small_model(["thing"], width=0.25, anchors=[(n, n) for n in (16, 20, 24, 28, 33, 38)])
    model.compile(optimizer="adam")
    batches = yolo.make_pipeline(split, model, augment=False).cache().repeat(150)
    logs = model.fit(batches, callbacks=[yolo.Schedule(1e-2)], verbose=0).history
    assert {"loss", "box_loss", "objectness_loss", "class_loss"} <= set(logs)
    model.save(tmp_path / "model.keras")

    names, size, anchors, steps, scores = python(
        "import sys, json, keras, keras_yolov3.model, keras_yolov3 as yolo\n"
        "m = keras.saving.load_model(sys.argv[1], safe_mode=True)\n"
        "found = yolo.Detector(sys.argv[1], 0.5)(sys.argv[2:])\n"
        "print(json.dumps([m.class_names, m.size, m.anchors.tolist(), int(m.optimizer.iterations),"
        " [f.scores.tolist() for f in found]]))",
        tmp_path / "model.keras",
        *(sample.image for sample in split),
    )
    assert (names, size, anchors, steps) == (["thing"], [96, 128], model.anchors.tolist(), 150)
    assert [len(found) for found in scores] == [len(sample.labels) for sample in split]
    assert min(found[0] for found in scores) > 0.7


def test_a_frozen_backbone_does_not_move(eight):
    model = small_model(eight.class_names)
    model.freeze_backbone()
    model.compile(keras.optimizers.AdamW(1e-2))
    before = {index: block.get_weights() for index, block in model.blocks().items()}
    model.fit(yolo.make_pipeline(eight, model, 4), verbose=0)
    for index, block in model.blocks().items():
        still = [
            np.array_equal(*pair) for pair in zip(before[index], block.get_weights(), strict=True)
        ]
        assert all(still) if index < 13 else not any(still), index


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_trains_with_float32_heads(eight, policy):
    keras.utils.set_random_seed(0)
    model = small_model(eight.class_names, size=64, dtype=policy)
    model.compile(keras.optimizers.Adam(3e-3))
    batches = yolo.make_pipeline(eight, model, augment=False).cache().repeat(4)
    losses = model.fit(batches, epochs=3, verbose=0).history["loss"]
    assert losses[-1] < 0.9 * losses[0]
    assert model.blocks()[0].compute_dtype == policy.removeprefix("mixed_")
    assert {head.dtype.name for head in model(np.zeros((1, 64, 64, 3)))} == {"float32"}


def test_jax_takes_the_same_training_step(need, eight, tmp_path):
    need(find_spec("jax"), "JAX")
    model = small_model(eight.class_names)
    model.save(tmp_path / "model.keras")
    images, targets = next(yolo.make_pipeline(eight, model).as_numpy_iterator())
    np.savez(tmp_path / "batch.npz", images=images, **targets)
    model.compile(keras.optimizers.SGD(0.01))
    heads = model(images)
    expected = model.fit(images, targets, verbose=0).history["loss"]
    found, errors = python(
        "import sys, json, keras, numpy, keras_yolov3 as yolo\n"
        "model, batch = yolo.load_model(sys.argv[1]), dict(numpy.load(sys.argv[2]))\n"
        "model.compile(keras.optimizers.SGD(0.01))\n"
        "heads = model(batch['images'])\n"
        "logs = model.fit(batch.pop('images'), batch, verbose=0).history\n"
        "errors = []\n"
        "for job in lambda: yolo.Detector(model), lambda: yolo.train('data', sys.argv[3]):\n"
        "    try: job()\n"
        "    except yolo.InputError as error: errors.append(str(error))\n"
        "numpy.savez(sys.argv[2], *model.get_weights(), *heads)\n"
        "print(json.dumps([logs['loss'], errors]))",
        *(tmp_path / "model.keras", tmp_path / "batch.npz", tmp_path / "run"),
        KERAS_BACKEND="jax",
    )
    assert found == pytest.approx(expected, rel=1e-4)
    theirs = np.load(tmp_path / "batch.npz").values()
    for ours, other in zip([*model.get_weights(), *heads], theirs, strict=True):
        np.testing.assert_allclose(other, ours, rtol=1e-3, atol=1e-4)
    assert ["this process uses jax" in error for error in errors] == [True, True]


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16", "mixed_float16"])
def test_keras_loads_a_model_as_it_was_saved(eight, tmp_path, policy):
    model = small_model(eight.class_names, size=32, dtype=policy)
    model.freeze_backbone()
    model.blocks()[13].norm.trainable = False
    model.compile(keras.optimizers.Adam(1e-4), run_eagerly=True)
    model.fit(yolo.make_pipeline(eight, model, 4), verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.blocks()[0].dtype_policy.name == policy
    assert [v.path for v in loaded.trainable_weights] == [v.path for v in model.trainable_weights]
    for saved, restored in zip(model.optimizer.variables, loaded.optimizer.variables, strict=True):
        np.testing.assert_array_equal(saved, restored)


def test_transfer_keeps_boxes_and_the_rows_of_classes_with_the_same_name(photos, caplog):
    caplog.set_level("INFO")
    source = enliven(small_model(["cat", "sofa", "dog"]), photos[0])
    model = yolo.load_model(source, class_names=["Dog", "couch", "eel", "fox"])
    assert "13 of 13 convolutions, with the outputs of 2 of 4" in caplog.text
    assert source.class_names == ["cat", "sofa", "dog"]
    pixels = np.random.default_rng(0).integers(0, 256, (1, 96, 128, 3), np.uint8)
    for old, new in zip(source(pixels), model(pixels), strict=True):
        old, new = np.reshape(old, (-1, 8)), np.reshape(new, (-1, 9))
        np.testing.assert_allclose(new[:, :7], old[:, [0, 1, 2, 3, 4, 7, 6]], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": []}, "distinct class names"),
        ({"names": ["a", "a"]}, "distinct class names"),
        ({"names": "cat"}, "a list of class names"),
        ({"architecture": "yolov3-tony"}, "Did you mean 'yolov3-tiny'"),
        ({"anchors": [(1, 2)]}, "6 anchors"),
        ({"size": 100}, "multiple of 32"),
        ({"width": 0}, "width"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(yolo.InputError, match=message):
        small_model(**options)
