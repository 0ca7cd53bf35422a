"""Every setting of a training run, with the defaults."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import yaml
from msgspec import Meta, field

from keras_yolov3.errors import InputError, check_choice, check_format_version
from keras_yolov3.files.text import MAX_SETTINGS_BYTES, read_text
from keras_yolov3.geometry.resize import ResizeMode, Size
from keras_yolov3.model.loss import SETTING_TYPES
from keras_yolov3.pipeline.augmentation import Augmentation, Share
from keras_yolov3.pipeline.batches import CACHE_MEGABYTES
from keras_yolov3.pipeline.targets import Assignment
from keras_yolov3.training.plain_yaml import dump_plainly, load_plainly
from keras_yolov3.training.schedule import Decay

FORMAT_VERSION = 3
"""Version 1 has no `multi_label` or `patience`, and an `output_boost` that SGD did not use."""
_BEFORE_VERSION_3 = {
    "model": "yolov3",
    "crop": 0,
    "frozen_layers": 0,
    "class_boost": 1,
    "optimizer": "adamw",
    "decay": "cosine",
}
"""What versions 1 and 2 mean where they are silent."""

Optimizer = Literal["adamw", "muon", "sgd"]
Count = Annotated[int, Meta(ge=1)]
Seed = Annotated[int, Meta(ge=0, lt=2**31)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    """What `train` does. A None is settled from the data, the model or the machine.

    Raises:
        InputError: From `from_file` and `train`, if a setting is unknown or out of its range.

    Example:
        >>> recipe = yolo.Recipe(model="yolov3-tiny", epochs=20)
        >>> longer = yolo.Recipe.from_file("run/recipe.yaml").changed(epochs=100)
    """

    format_version: int = FORMAT_VERSION

    model: str | None = None
    """An architecture or a `.cfg` to train from scratch, or a model to fine-tune. The default is a
    preset that suits the machine, or `yolov3` if `width` or `weights` is given."""
    weights: str | None = None
    """A file to fill the first layers from, such as `darknet53.conv.74`."""
    cfg: str | None = None
    names: str | None = None
    """With `cfg`, for Darknet weights that do not have them beside them."""
    width: Positive | None = None
    size: int | str | Size | None = None
    """Height and width, or the long side alone."""
    crop: Annotated[int, Meta(ge=0)] | None = None
    """The side of the windows that are trained on, in input pixels, or 0 for whole photos."""
    resize: ResizeMode | None = None
    anchors: tuple[tuple[Positive, Positive], ...] | None = None
    multi_label: bool | None = None
    """Whether the model reports an object under several classes."""

    epochs: Count | None = None
    minutes: Positive | None = None
    patience: Count | None = None
    """Stop after this many epochs without a better validation AP."""
    batch_size: Count | None = None
    """Over all devices."""
    freeze: Annotated[int, Meta(ge=0)] = 0
    """For how many epochs the backbone is held still."""
    frozen_layers: Annotated[int, Meta(ge=0)] | None = None
    """How many of the first layers, as a cfg numbers them, are held still throughout."""
    seed: Seed = 0

    optimizer: Optimizer | None = None
    lr: Positive | None = None
    """The peak learning rate."""
    output_boost: Positive | None = None
    """How many times faster the output convolutions learn."""
    class_boost: Positive | None = None
    """The same for their class channels alone, if it is higher."""
    momentum: Annotated[float, Meta(gt=0, lt=1)] | None = None
    weight_decay: Amount | None = None
    warmup: Share = 0.1
    """The share of the run over which the rate rises to its peak, before it decays."""
    decay: Decay = "linear"

    augmentation: Augmentation | None = None
    mosaic_until: Share = 0.75
    """The share of the run after which there is no more mosaic, so that it ends on whole photos."""
    assignment: Assignment = field(default_factory=Assignment)
    loss: dict[str, Any] = field(default_factory=dict)
    """Arguments of `YOLOLoss`."""

    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] | None = None
    cache_megabytes: Amount = CACHE_MEGABYTES

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Recipe":
        try:
            settings = load_plainly(read_text(Path(path), MAX_SETTINGS_BYTES))
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not valid YAML: {error}") from None
        return cls._checked(settings or {}, path)

    def changed(self, **changes: Any) -> "Recipe":
        """A validated copy with those changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        plain = msgspec.to_builtins({**msgspec.structs.asdict(self), **given}, enc_hook=_plain)
        return self._checked(plain, "The recipe")

    def to_yaml(self) -> str:
        return dump_plainly(msgspec.json.decode(msgspec.json.encode(self)))

    @classmethod
    def _checked(cls, settings: Any, source: object) -> "Recipe":
        if not isinstance(settings, dict):
            raise InputError(f"{source} is not a recipe: expected lines of `key: value`.")
        version = settings.get("format_version", FORMAT_VERSION)
        check_format_version(source, version, FORMAT_VERSION)
        if version == 1 and settings.get("optimizer") == "sgd":
            settings = settings | {"output_boost": 1}
        if version < 3:
            settings = _BEFORE_VERSION_3 | settings
            if isinstance(loss := settings.get("loss", {}), dict):
                settings["loss"] = {"confusion_weight": 0} | loss
        try:
            _check_keys(settings)
            recipe = msgspec.convert(settings, cls, strict=False)
            loss = {
                k: msgspec.convert(v, SETTING_TYPES[k], strict=False)
                for k, v in recipe.loss.items()
            }
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(f"{source}: {str(error).replace('$.', '')}") from None
        return msgspec.structs.replace(recipe, loss=loss, format_version=FORMAT_VERSION)


class SettledRecipe(Recipe, frozen=True, kw_only=True):
    """A recipe in which all that training needs is filled in."""

    multi_label: bool
    crop: int
    frozen_layers: int
    class_boost: Positive
    batch_size: Count
    optimizer: Optimizer
    lr: Positive
    output_boost: Positive
    momentum: float
    weight_decay: Amount
    augmentation: Augmentation


_KEYS = {
    "augmentation": Augmentation.__struct_fields__,
    "assignment": Assignment.__struct_fields__,
    "loss": tuple(SETTING_TYPES),
}


def _check_keys(settings: dict) -> None:
    for key, value in settings.items():
        check_choice("setting", key, Recipe.__struct_fields__)
        if key in _KEYS and isinstance(value, dict):
            for inner in value:
                check_choice(f"{key} setting", inner, _KEYS[key])


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
