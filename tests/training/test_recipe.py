import math
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from keras_yolov3.training.optimizers import make_optimizer
from keras_yolov3.training.settling import settled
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


def test_the_schedules():
    cosine, steps = yolo.Schedule(1.0), yolo.Schedule(1.0, 0.002, "steps")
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


@pytest.mark.parametrize(
    ("photos", "given", "expected"),
    [
        (200, {"epochs": 3}, (4, 10, 0, 0.05, 5)),
        (200, {"epochs": 20}, (4, 1, 0, 0.05, 5)),
        (200, {"epochs": 20, "model": "old.keras"}, (8, 1, 0, 0.05, 5)),
        (200, {"epochs": 80}, (8, 1, 1, 0.25, 10)),
        (200, {"epochs": 80, "weight_decay": 0, "loss": {"box_weight": 2}}, (8, 1, 1, 0, 2)),
        (200, {"epochs": 80, "model": "old.keras"}, (8, 1, 1, 0.05, 5)),
        (100_000, {}, (8, 1, 1, 0.05, 5)),
    ],
)
def test_defaults_follow_the_length_of_the_run(shapes, photos, given, expected):
    data = yolo.load_dataset(shapes)
    train = replace(data["train"], samples=[data["train"][0]] * photos)
    data = replace(data, splits={"train": train, "val": data["val"]})
    model = small_model(data.class_names)
    recipe = settled(yolo.Recipe(**given), model, data, tf.distribute.get_strategy())
    found = recipe.batch_size, recipe.output_boost, recipe.augmentation.mosaic, recipe.weight_decay
    assert (*found, recipe.loss["box_weight"]) == expected


@pytest.mark.parametrize(("trained", "lr", "boost"), [(True, 1e-4, 1), (False, 1e-3, 10)])
def test_a_model_that_already_finds_the_objects_is_tuned_gently(run, shapes, trained, lr, boost):
    data = yolo.load_dataset(shapes)
    model = yolo.load_model(run) if trained else small_model(data.class_names)
    recipe = yolo.Recipe(model="old.keras", epochs=1)
    recipe = settled(recipe, model, data, tf.distribute.get_strategy())
    assert (recipe.lr, recipe.output_boost) == (lr, boost)
