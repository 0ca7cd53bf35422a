import math
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_yolov3 as yolo
from keras_yolov3.training.optimizers import make_optimizer
from tests.support import small_model

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("name", [path.name for path in sorted(CONFIGS.iterdir())])
def test_each_config_takes_a_step(name, shapes):
    recipe, split = yolo.Recipe.from_file(CONFIGS / name), yolo.load_dataset(shapes)["train"]
    model = small_model(split.class_names)
    model.compile(
        make_optimizer(model, recipe.optimizer, recipe.weight_decay or 0.05, 1),
        yolo.YOLOLoss(**recipe.loss),
        run_eagerly=True,
    )
    batches = yolo.make_pipeline(
        split, model, 2, augment=recipe.augmentation, assignment=recipe.assignment
    )
    before = model.blocks()[0].kernel.numpy()
    schedule = yolo.Schedule(recipe.lr or 2e-3, recipe.warmup, recipe.decay)
    assert math.isfinite(
        model.fit(batches.take(1), callbacks=[schedule], verbose=0).history["loss"][0]
    )
    assert not np.array_equal(before, model.blocks()[0].kernel)


def test_the_paper_config_is_the_papers_loss():
    recipe = yolo.Recipe.from_file(CONFIGS / "paper.yaml")
    assert yolo.YOLOLoss(**recipe.loss).settings == yolo.YOLOLoss.paper().settings
    assert recipe.assignment == yolo.Assignment.paper()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch: 3", "Did you mean 'epochs'"),
        ("augmentation: {mosiac: 1}", "Did you mean 'mosaic'"),
        ("loss: {box_wieght: 1}", "Did you mean 'box_weight'"),
        ("augmentation: {flip: 2}", "augmentation.flip"),
        ("lr: fast", "lr"),
        ("minutes: 1:30", "minutes"),
        ("epochs: 3\nepochs: 4", "epochs is given twice"),
        ("lr: [", "not valid YAML"),
        ("lr: !!python/name:os.system", "not valid YAML"),
        ("format_version: 99", "Upgrade"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(yolo.InputError, match=rf"r\.yaml.*{message}"):
        yolo.Recipe.from_file(tmp_path / "r.yaml")


def test_numbers_as_people_type_them(tmp_path):
    (tmp_path / "r.yaml").write_bytes(
        b"\xef\xbb\xbflr: 1e-3\r\nsize: 320x416\r\nloss: {box_weight: 5e0}\r\n"
    )
    assert yolo.Recipe.from_file(tmp_path / "r.yaml") == yolo.Recipe(
        lr=0.001, size="320x416", loss={"box_weight": 5}
    )


def test_values_mean_what_they_look_like(tmp_path):
    text = "epochs: 010\nmodel: 2024-13-45\nwarmup: .5\nseed: 1_000\nmulti_label: no\ncfg: null"
    (tmp_path / "r.yaml").write_text(text)
    recipe = yolo.Recipe(epochs=10, model="2024-13-45", warmup=0.5, seed=1000, multi_label=False)
    assert yolo.Recipe.from_file(tmp_path / "r.yaml") == recipe


@pytest.mark.parametrize("name", ["2024", "1e3", "010", "09", "1:30", "no", "null"])
def test_text_that_looks_like_something_else_comes_back(tmp_path, name):
    (tmp_path / "r.yaml").write_text(yolo.Recipe(model=name, lr=1e-7).to_yaml())
    assert yolo.Recipe.from_file(tmp_path / "r.yaml") == yolo.Recipe(model=name, lr=1e-7)


@pytest.mark.parametrize(
    ("optimizer", "peak", "expected"),
    [(1e-5, None, 1e-5), (1e-3, None, 1e-3), ("adam", None, 2e-3), (1e-5, 0.01, 0.01)],
)
def test_a_rate_that_the_user_set_is_the_peak(shapes, optimizer, peak, expected):
    split = yolo.load_dataset(shapes)["val"]
    model, rates = small_model(split.class_names, size=32), []
    optimizer = optimizer if optimizer == "adam" else keras.optimizers.Adam(optimizer)
    model.compile(optimizer, run_eagerly=True)
    own = float(model.optimizer.learning_rate)
    note = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: rates.append(float(model.optimizer.learning_rate))
    )
    for _ in range(2):
        schedule = yolo.Schedule(peak) if peak else yolo.Schedule()
        model.fit(yolo.make_pipeline(split, model, 6), callbacks=[schedule, note], verbose=0)
    assert rates == pytest.approx([expected * 0.51, expected * 0.02] * 2)
    assert float(model.optimizer.learning_rate) == own


@pytest.mark.parametrize(("set_between", "peak"), [(None, 1e-4), (1e-5, 1e-5)])
def test_an_interrupted_and_saved_fit_keeps_its_peak(shapes, tmp_path, set_between, peak):
    def interrupt(batch, logs):
        raise KeyboardInterrupt

    split = yolo.load_dataset(shapes)["val"]
    model = small_model(split.class_names, size=32)
    model.compile(keras.optimizers.Adam(1e-4), run_eagerly=True)
    batches, stop = (
        yolo.make_pipeline(split, model),
        keras.callbacks.LambdaCallback(on_train_batch_end=interrupt),
    )
    with pytest.raises(KeyboardInterrupt):
        model.fit(batches, callbacks=[yolo.Schedule(), stop], verbose=0)
    model.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    if set_between:
        model.optimizer.learning_rate = set_between
    model.fit(batches, callbacks=[schedule := yolo.Schedule()], verbose=0)
    assert schedule.peak == pytest.approx(peak)


def test_the_schedules():
    assert [yolo.Schedule(1.0).rate(p) for p in (0.05, 0.25, 1)] == pytest.approx(
        [0.4755, 0.755, 0.02]
    )
    cosine, steps = yolo.Schedule(1.0, decay="cosine"), yolo.Schedule(1.0, 0.002, "steps")
    assert [cosine.rate(p) for p in (0, 0.05, 0.5, 1)] == pytest.approx(
        [0, 0.497, 0.51, 0.02], abs=1e-3
    )
    assert [steps.rate(p) for p in (0.001, 0.5, 0.85, 0.95)] == pytest.approx(
        [1 / 16, 1, 0.1, 0.01]
    )


def test_only_kernels_decay_and_only_outputs_are_boosted():
    model = small_model()
    optimizer = make_optimizer(model, "adamw", weight_decay=10.0, output_boost=5)
    inner, output = model.blocks()[0], model.blocks()[15]
    variables = [inner.kernel, inner.norm.gamma, output.bias]
    before = [variable.numpy() for variable in variables]
    optimizer.apply([keras.ops.ones(variable.shape) for variable in variables], variables)
    for variable, expected in zip(
        variables, [before[0] * 0.99 - 1e-3, before[1] - 1e-3, before[2] - 5e-3], strict=True
    ):
        np.testing.assert_allclose(variable.numpy(), expected, atol=1e-5)


def test_class_channels_have_a_boost_of_their_own():
    model = small_model()
    bias = model.blocks()[15].bias
    before = bias.numpy()
    make_optimizer(model, "adamw", 0.0, 2, class_boost=10).apply([keras.ops.ones(24)], [bias])
    np.testing.assert_allclose(before - bias, ([2e-3] * 5 + [1e-2] * 3) * 3, atol=1e-5)


def test_muon_moves_a_narrow_kernel_alike_in_every_direction():
    model, rng = small_model(), np.random.default_rng(0)
    kernels = [model.blocks()[index].kernel for index in (4, 0, 15)]  # hidden, first and output
    before = [kernel.numpy() for kernel in kernels]
    gradients = [rng.normal(size=k.shape) * np.geomspace(1, 20, k.shape[-1]) for k in kernels]
    make_optimizer(model, "muon", 0.0, 1).apply([g.astype("float32") for g in gradients], kernels)
    hidden, *others = (old - new.numpy() for old, new in zip(before, kernels, strict=True))
    rows = hidden.reshape(-1, hidden.shape[-1])
    lengths = np.linalg.svdvals(rows) / (1e-3 * 0.2 * len(rows) ** 0.5)
    assert 0.6 < lengths.min() < lengths.max() < 1.25
    assert np.vdot(hidden, gradients[0]) > 0
    for step, gradient in zip(others, gradients[1:], strict=True):  # Adam's first step
        np.testing.assert_allclose(step, 1e-3 * np.sign(gradient), atol=1e-4)


def test_a_recipe_of_an_earlier_version_means_what_it_did(tmp_path):
    (tmp_path / "r.yaml").write_text("format_version: 1\nloss: {box_weight: 2}")
    old = yolo.Recipe.from_file(tmp_path / "r.yaml")
    assert (old.model, old.crop, old.frozen_layers, old.class_boost) == ("yolov3", 0, 0, 1)
    assert old.optimizer == "adamw"
    assert old.loss == {"box_weight": 2, "confusion_weight": 0}
