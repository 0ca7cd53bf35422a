"""`train`: from labelled photos to a run folder."""

import logging
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import keras
import msgspec
import tensorflow as tf

from keras_yolov3.acceleration.hardware import require_tensorflow
from keras_yolov3.architecture.official import ARCHITECTURES
from keras_yolov3.architecture.spec import KEEP_SCORE
from keras_yolov3.datasets.checks import check_images
from keras_yolov3.datasets.dataset import Dataset, Split
from keras_yolov3.datasets.load import READING_OPTIONS, Data, as_dataset, check_outside
from keras_yolov3.deploy.export import export
from keras_yolov3.errors import InputError
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.files.text import Location
from keras_yolov3.inference.detector import Detector
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.training.baseline import Baseline, baseline_of, knows_a_class
from keras_yolov3.training.checkpoint import Checkpoint
from keras_yolov3.training.defaults import settled
from keras_yolov3.training.devices import choose_strategy, fastest_precision, is_chief
from keras_yolov3.training.fingerprint import Fingerprint, differences, fingerprint
from keras_yolov3.training.fitting import fit
from keras_yolov3.training.initial_model import initial_model
from keras_yolov3.training.pace import Pace
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.report import write_run_report
from keras_yolov3.training.resume import requested
from keras_yolov3.training.run_folder import (
    RunFolder,
    RunWriter,
    check_resume_or_overwrite,
    writing_run,
)
from keras_yolov3.training.start import default_model, is_fine_tuning, recipe_of, start_of

log = logging.getLogger(__name__)


def train(
    data: Data,
    out: Location,
    *,
    model: Location | YOLOv3 | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    config: Recipe | Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    since: float | None = None,
    **settings: Any,
) -> YOLOv3:
    """Train on the `train` split, fill the folder `out`, and return the best model on `val`.

    It seeds the random numbers of Python, NumPy and Keras with the recipe's `seed`.

    Args:
        model: An architecture's name, a `.cfg`, a preset, a file to fine-tune, or a `YOLOv3`. That
            is copied, with its size, its anchors and what is frozen, and is itself left as it is.
            The default is a COCO preset that suits the machine.
        callbacks: Your own. Their logs have `val_ap` and `val_ap50`.
        config: A recipe, or its YAML file.
        resume: Carry on from the last finished epoch in `out`, with that run's recipe and data.
        overwrite: Replace an earlier run in `out`, once the first epoch has a model.
        since: The `time.monotonic()` from which `minutes` count, if that is before this call.
        settings: Fields of `Recipe`, such as `epochs`, `patience` and `size`. They override
            `config`. Those of `load_dataset`, such as `images` and `rename`, go to it.

    Returns:
        The model of the best epoch, or the starting one if that is better. Its metrics on `val`
        are printed.

    Raises:
        InputError: If `out` is taken, the data cannot be trained on, or the loss diverges.

    Example:
        >>> start = yolo.load_model("run/model.keras")
        >>> best = yolo.train("photos", "again", model=start, epochs=1)
    """
    begun = time.monotonic()
    require_tensorflow("train")
    check_resume_or_overwrite(resume, overwrite)
    strategy, run = choose_strategy(), RunFolder(Path(out))
    reading = {name: settings.pop(name, None) for name in READING_OPTIONS}
    given = model if isinstance(model, YOLOv3) else None
    implied = recipe_of(given) if given else {"model": model}
    settings = implied | {name: value for name, value in settings.items() if value is not None}
    recipe = requested(run, config, settings, resume)
    check_outside(out, data)
    inputs = [] if resume else _files_read(recipe, config)
    claim = writing_run(run, inputs, resume, overwrite) if is_chief(strategy) else nullcontext()
    with claim as writer:
        check_outside(out, dataset := as_dataset(data, **reading))
        dataset = trainable(dataset)
        outline = fingerprint(dataset)
        checkpoint = _checkpoint(run, dataset, outline) if resume else None
        precision = recipe.precision or fastest_precision()
        recipe = recipe.changed(precision=precision, model=recipe.model or default_model(recipe))
        keras.utils.set_random_seed(recipe.seed)
        if checkpoint:
            with strategy.scope():
                model, baseline = checkpoint.model(precision), None
        else:
            model, baseline = _begin(recipe, dataset, given, strategy)
        start_ap50 = baseline.metrics.ap50 if baseline else 0.0
        pace = Pace.of(model, recipe.minutes) if recipe.minutes else None
        recipe = settled(recipe, model, dataset["train"], strategy, start_ap50, pace)
        if writer and baseline:
            writer.beat(baseline)
        if writer and checkpoint:
            log.info("Resuming after epoch %d.", len(checkpoint.history))
            writer.resume(model, checkpoint)
        elif writer and not resume:
            writer.start(recipe)
        finished = bool(checkpoint and checkpoint.finished)
        if not finished:
            if pace:
                now, photos = time.monotonic(), len(dataset["val"])
                left = pace.training_minutes(photos, now - (since or begun), now - begun)
                recipe = msgspec.structs.replace(recipe, minutes=left)
            fit(model, dataset, outline, recipe, writer, strategy, checkpoint, callbacks)
        return _deliver(writer, dataset["val"], finished) if writer else model


def _begin(
    recipe: Recipe, data: Dataset, given: YOLOv3 | None, strategy: tf.distribute.Strategy
) -> tuple[YOLOv3, Baseline | None]:
    """The model to train, and the one to beat if the start knows any of the classes."""
    start = start_of(recipe, given)
    with strategy.scope():
        model = initial_model(recipe, data["train"], start, given)
    source = start.source if is_fine_tuning(recipe) else None
    if source and knows_a_class(source, data["val"]):
        return model, baseline_of(source, recipe, model.size, data["val"])
    return model, None


def _files_read(recipe: Recipe, config: Recipe | Location | None) -> list[Location | None]:
    models = (name for name in (recipe.model, recipe.weights) if name and name not in ARCHITECTURES)
    found = [model_path(name) for name in models if Path(name).exists()]
    return [*found, recipe.cfg, recipe.names, None if isinstance(config, Recipe) else config]


def trainable(dataset: Dataset) -> Dataset:
    dataset = check_images(dataset)
    for split in dataset["train"], dataset["val"]:
        if not any(sample.has_objects for sample in split):
            raise InputError(f"The {split.name} split has no objects in its {len(split)} images.")
    return dataset


def _checkpoint(run: RunFolder, dataset: Dataset, outline: Fingerprint) -> Checkpoint | None:
    """The run's checkpoint, if it has come that far. It must have been made on this data."""
    if not run.checkpoint.exists():
        return None
    checkpoint = Checkpoint.read(run.checkpoint)
    for split in "train", "val":  # all that format version 1 can tell
        dataset[split].relabelled(checkpoint.model_config["spec"]["class_names"])
    if changes := differences(checkpoint.data or {}, outline):
        raise InputError(
            f"{run.path} cannot resume on other data: {'; '.join(changes)}. "
            f"To train on with this data, use --model {run.model} and another --out."
        )
    return checkpoint


def _deliver(writer: RunWriter, val: Split, was_finished: bool) -> YOLOv3:
    """Choose the best model's threshold and report on it. Export it, unless the user may have."""
    run = writer.run
    best, progress = load_model(run.model), Checkpoint.read(run.checkpoint)
    writer.save_log(progress.history)
    if not progress.best:
        log.warning("No epoch beat the starting model on val, so that is the one that is kept.")
    scoring = Scoring.of(Detector(best, KEEP_SCORE), val).at_best_threshold()
    with writer.output.files() as stage:
        if best.spec.threshold != scoring.threshold:
            best.spec = best.spec.changed(threshold=scoring.threshold)
            best.save(stage / run.model.name)
        write_run_report(stage / run.report.name, run.path.resolve().name, scoring, run)
    print(f"On val, {run.model} has:\n{scoring.metrics}", flush=True)
    if not (was_finished and run.tflite.exists()):
        export(best, run.tflite, probes=val, overwrite=True)
    return best
