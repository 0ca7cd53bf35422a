"""`load_model`: a trainable model from a file or a preset."""

import json
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from keras_yolov3.darknet.presets import PRESETS, fetch
from keras_yolov3.errors import InputError, refuse, suggestion
from keras_yolov3.files.text import Location
from keras_yolov3.formats import format_by_suffix
from keras_yolov3.geometry.resize import ResizeMode, Size, parse_size

if TYPE_CHECKING:
    from keras_yolov3.model import YOLOv3

_DARKNET_SUFFIXES = ".weights", ".backup"


def load_model(
    model: "Location | YOLOv3",
    *,
    class_names: Sequence[str] | None = None,
    size: int | str | Size | None = None,
    cfg: Location | None = None,
    names: Location | None = None,
    resize: ResizeMode | None = None,
) -> "YOLOv3":
    """Open a `.keras` file, a Darknet `.weights` file or a preset such as `yolov3-coco`.

    Args:
        class_names: Makes the model ready to be fine-tuned on these classes. It keeps all that it
            has learnt of boxes and objects, and of the classes that have the same names.
        size: Overrides the input's size: height and width, or one number for a square.
        cfg: The cfg of Darknet weights, if it is not the one beside them.
        names: Likewise their class names.
        resize: Overrides how the model resizes photos.

    Returns:
        The model. A `YOLOv3` that is passed in is copied if anything is to change.

    Raises:
        InputError: If the file is damaged, is not ours, or cannot be downloaded.

    Example:
        >>> model = yolo.load_model("run/model.keras", class_names=["disc", "ring"])
    """
    if isinstance(model, str | os.PathLike):
        path = model_path(model)
        if path.suffix.lower() == ".keras":
            check_no_darknet_files(path, cfg, names)
            model = _load_keras(path)
        elif path.suffix.lower() in _DARKNET_SUFFIXES:
            from keras_yolov3.darknet.importing import load_darknet

            model = load_darknet(path, Path(cfg) if cfg else None, Path(names) if names else None)
        elif path.suffix.lower() in (".h5", ".hdf5"):
            raise InputError(
                f"{path} is an HDF5 file, as keras-yolo3 writes, which is not read. Pass the "
                ".weights file that it was converted from, or train again: that package's "
                "annotation lines are read as they are."
            )
        else:
            raise InputError(
                f"{path} is not a .keras or .weights file. Exports to TFLite, ONNX and SavedModel "
                "can be run and evaluated, but not trained or exported again."
            )
    elif not hasattr(model, "plan"):
        raise InputError(f"Expected a YOLOv3 model or a path, got {type(model).__name__}.")
    else:
        refuse("the model is loaded already", cfg=cfg, names=names)
        if (resize or size) and class_names is None:
            original, model = model, model.from_config(model.get_config())
            model.copy_weights(original)
    size = None if size is None else parse_size(size, model.plan.stride)
    if class_names is not None:
        from keras_yolov3.model.transfer import for_classes

        model = for_classes(model, class_names)
    if resize or size:
        model.spec = model.spec.changed(resize=resize, size=size)
    return model


def check_no_darknet_files(path: Location, cfg: Location | None, names: Location | None) -> None:
    if cfg or names:
        raise InputError(f"--cfg and --names go with a .weights file. {path} carries its own.")


def model_path(model: Location) -> Path:
    """The file or folder that a model's name stands for. A run's folder means its best model."""
    path = Path(model)
    if path.exists():
        return path / "model.keras" if (path / "model.keras").is_file() else path
    if str(model) in PRESETS:
        return fetch(PRESETS[str(model)])
    hint = suggestion(model, PRESETS) if str(model) == path.stem else ""
    raise InputError(f"There is no model at {path}. {hint}".strip())


def is_model(name: Location) -> bool:
    """Whether a name stands for a model, going by its suffix or by what its folder holds."""
    path = Path(name)
    if path.is_dir():
        marks = "model.keras", "saved_model.pb", "*/saved_model.pb"
        return any(any(path.glob(mark)) for mark in marks)
    known = path.suffix.lower() in (".keras", *_DARKNET_SUFFIXES) or format_by_suffix(path)
    return bool(known) or str(name) in PRESETS


def read_keras_config(path: Path) -> dict:
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("config.json"))
        is_ours = stored["registered_name"] == "keras_yolov3>YOLOv3"
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is cut off, or is not a .keras file.") from None
    if not is_ours:
        raise InputError(f"{path} holds a Keras model, but not a YOLOv3 from this package.")
    return stored.get("config", {})


def _load_keras(path: Path) -> "YOLOv3":
    """Nothing in the file is run: only its plan, its spec and its weights are read."""
    config = read_keras_config(path)
    from keras_yolov3.model import YOLOv3

    try:
        model = YOLOv3.from_config(config)
        model.load_weights(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {str(error).splitlines()[0]}") from None
    return model
