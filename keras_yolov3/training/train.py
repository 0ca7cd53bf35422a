"""`train`: from labelled photos to a run folder."""

import logging
from pathlib import Path
from typing import Any

import keras

from keras_yolov3.architecture.catalogue import ARCHITECTURES
from keras_yolov3.data.checks import check_images
from keras_yolov3.data.dataset import Dataset
from keras_yolov3.data.loading import as_dataset, check_outside
from keras_yolov3.deploy.export import export
from keras_yolov3.errors import InputError
from keras_yolov3.loading import load_model
from keras_yolov3.model import YOLOv3
from keras_yolov3.reading import Location
from keras_yolov3.training.checkpoint import Checkpoint
from keras_yolov3.training.devices import choose_strategy, fastest_precision, is_chief
from keras_yolov3.training.fitting import fit
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.report import write_report
from keras_yolov3.training.requesting import requested
from keras_yolov3.training.run_folder import RunFolder
from keras_yolov3.training.settling import settled
from keras_yolov3.training.starting import starting_model

log = logging.getLogger(__name__)


_FEW_PHOTOS = 2000


def train(
    data: Dataset | Location,
    out: Location,
    *,
    config: Recipe | Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    images: Location | None = None,
    data_format: str | None = None,
    **settings: Any,
) -> YOLOv3:
    """Train on the `train` split, fill the folder `out`, and return the best model on `val`.

    Args:
        config: A recipe, or its YAML file.
        resume: Carry on from the last finished epoch in `out`, with that run's recipe.
        settings: Fields of `Recipe`, such as `model`, `epochs` and `size`. They override `config`.
    """
    strategy, run = choose_strategy(), RunFolder(Path(out))
    chief = is_chief(strategy)
    recipe = requested(run, config, settings, resume)
    if chief and not (resume or overwrite):
        run.check_vacant()
    if not resume and _starts_from(recipe, run):
        raise InputError(f"{run.model} is what this run starts from. Choose another --out.")
    if not isinstance(data, Dataset):
        check_outside(out, data)
    dataset = check_images(as_dataset(data, images, data_format))
    for split in dataset["train"], dataset["val"]:
        if all((sample.crowd | sample.difficult).all() for sample in split):
            raise InputError(f"The {split.name} split has no objects in its {len(split)} images.")
    recipe = recipe.changed(precision=recipe.precision or fastest_precision())

    keras.utils.set_random_seed(recipe.seed)
    checkpoint = Checkpoint.read(run.checkpoint) if resume and run.checkpoint.exists() else None
    with strategy.scope():
        model = (
            checkpoint.model(recipe.precision)
            if checkpoint
            else starting_model(recipe, dataset["train"])
        )
    recipe = settled(recipe, model, dataset, strategy)
    if chief and checkpoint:
        log.info("Resuming after epoch %d.", len(checkpoint.history))
        run.sweep()
    elif chief:
        _suggest_faster(recipe, len(dataset["train"]))
        run.start(recipe)
    if not (checkpoint and checkpoint.finished):
        fit(model, dataset, recipe, run, strategy, checkpoint)
    if not chief:
        return model

    best, history = load_model(run.model), Checkpoint.read(run.checkpoint).history
    run.save_log(history)
    write_report(run.report, best, dataset["val"], history, recipe.to_yaml())
    export(best, run.tflite, probes=dataset["val"], overwrite=True)
    return best


def _starts_from(recipe: Recipe, run: RunFolder) -> bool:
    sources = {
        Path(name).resolve()
        for name in (recipe.model, recipe.weights)
        if name and name not in ARCHITECTURES
    }
    return run.model.exists() and not sources.isdisjoint({run.model.resolve(), run.path.resolve()})


def _suggest_faster(recipe: Recipe, photos: int) -> None:
    if (
        recipe.model in ARCHITECTURES
        and recipe.width == 1
        and not recipe.weights
        and photos < _FEW_PHOTOS
    ):
        log.info(
            "From scratch on %d photos, --model yolov3 --width 0.25 is several times faster, and "
            "fine-tuning with --model yolov3-tiny-coco needs fewer epochs.",
            photos,
        )
