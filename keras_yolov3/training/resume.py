"""The recipe that a call asks for: its file, its options and, when it resumes, its run's own."""

from typing import Any

from keras_yolov3.errors import InputError
from keras_yolov3.files.text import Location
from keras_yolov3.geometry.resize import parse_size
from keras_yolov3.model import YOLOLoss
from keras_yolov3.training.devices import fastest_precision
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.run_folder import RunFolder

_OF_THE_MACHINE = "precision", "cache_megabytes"
"""A run may resume on another machine, so these may change."""


def requested(
    run: RunFolder, config: Recipe | Location | None, settings: dict[str, Any], resume: bool
) -> Recipe:
    if not isinstance(config, Recipe):
        config = Recipe() if config is None else Recipe.from_file(config)
    recipe = config.changed(**settings)
    if not resume:
        return recipe

    run.check_resumable()
    stored, asked = Recipe.from_file(run.recipe), {}
    for name in Recipe.__struct_fields__:
        if settings.get(name) is not None or getattr(recipe, name) != getattr(Recipe(), name):
            asked[name] = getattr(recipe, name)
    for name, value in asked.items():
        if name not in _OF_THE_MACHINE and not _is_same(name, value, getattr(stored, name)):
            raise InputError(
                f"{run.path} was started with {name} {getattr(stored, name)}, so it cannot resume "
                f"with {value}. To train on with other settings, use --model {run.model} and "
                "another --out."
            )
    if stored.precision != "float32" and fastest_precision() == "float32":
        asked.setdefault("precision", "float32")
    return stored.changed(**{name: asked.get(name) for name in _OF_THE_MACHINE})


def _is_same(name: str, asked: Any, stored: Any) -> bool:
    """Whether a setting means what was stored, which is spelled out in full."""
    if name == "width":
        return asked == (stored or 1)
    if name == "loss":
        return YOLOLoss(**stored | asked).settings == YOLOLoss(**stored).settings
    if name == "size" and stored:
        sides = parse_size(stored, 1)
        return str(asked) == str(max(sides)) or parse_size(asked, 1) == sides
    return asked == stored
