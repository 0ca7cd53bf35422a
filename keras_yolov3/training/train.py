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
from keras_yolov3.training.devices import choose_strategy, is_chief
from keras_yolov3.training.fitting import fit
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.report import write_report
from keras_yolov3.training.run_folder import RunFolder
from keras_yolov3.training.settling import settled
from keras_yolov3.training.starting import is_from_scratch, starting_model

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
    recipe = _requested(run, config, settings, resume)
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
    recipe = settled(recipe, len(dataset["train"]), strategy)

    keras.utils.set_random_seed(recipe.seed)
    checkpoint = Checkpoint.read(run.checkpoint) if resume and run.checkpoint.exists() else None
    with strategy.scope():
        model = (
            checkpoint.model(recipe.precision)
            if checkpoint
            else starting_model(recipe, dataset["train"])
        )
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


def _requested(
    run: RunFolder, config: Recipe | Location | None, settings: dict[str, Any], resume: bool
) -> Recipe:
    """The recipe that was asked for. A resumed run has its own, which must not be contradicted."""
    recipe = (
        Recipe()
        if config is None
        else config
        if isinstance(config, Recipe)
        else Recipe.from_file(config)
    )
    recipe = recipe.changed(**settings)
    if not resume:
        return recipe
    if not run.recipe.exists():
        raise InputError(f"There is no run to resume in {run.path}. Start one without --resume.")
    stored = Recipe.from_file(run.recipe)
    for name in Recipe.__struct_fields__:
        asked, had = getattr(recipe, name), getattr(stored, name)
        given = settings.get(name) is not None or asked != getattr(Recipe(), name)
        if given and asked != had:
            raise InputError(
                f"{run.path} was started with {name} {had}, so it cannot resume with {asked}. "
                f"To train on with other settings, start a new run with --model {run.model}."
            )
    return stored


def _starts_from(recipe: Recipe, run: RunFolder) -> bool:
    sources = {
        Path(name).resolve()
        for name in (recipe.model, recipe.weights)
        if name and name not in ARCHITECTURES
    }
    return run.model.exists() and not sources.isdisjoint({run.model.resolve(), run.path.resolve()})


def _suggest_faster(recipe: Recipe, photos: int) -> None:
    if is_from_scratch(recipe) and photos < _FEW_PHOTOS and recipe.width == 1:
        log.info(
            "From scratch on %d photos, --model yolov3 --width 0.25 is several times faster, and "
            "fine-tuning with --model yolov3-tiny-coco needs fewer epochs.",
            photos,
        )
