"""What a `data.yaml` or a Darknet `.data` says."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from keras_yolov3.datasets.finding.class_lists import ClassList, own_class_list, read_names
from keras_yolov3.datasets.finding.data_yaml import YAML_SUFFIXES, read_yaml
from keras_yolov3.datasets.finding.index_paths import IndexPaths
from keras_yolov3.datasets.finding.names import SPLITS, split_word
from keras_yolov3.datasets.finding.source import Source
from keras_yolov3.files.text import MAX_SETTINGS_BYTES, read_lines


class Index(NamedTuple):
    classes: ClassList | None = None
    places: Sequence[tuple[str, PureWindowsPath]] = ()
    """A split, and a folder or a list of its images. `train` is first."""
    keypoints: bool = False


def read_index(file: Path, paths: IndexPaths, source: Source) -> Index:
    return _yaml(file, source) if file.suffix.lower() in YAML_SUFFIXES else _data(file, paths)


def _yaml(file: Path, source: Source) -> Index:
    data = read_yaml(file)
    places = [(split, PureWindowsPath(data.path, place)) for split, place in data.places]
    classes = ClassList(file, data.classes)
    if not (data.names or source.class_list):
        named = own_class_list(file.parent, source.tree)
        numbered = ClassList(file, {number: f"class_{number}" for number in range(data.nc)})
        classes = ClassList(named) if named and len(read_names(named)) == data.nc else numbered
    return Index(classes, places, bool(data.kpt_shape))


def _data(file: Path, paths: IndexPaths) -> Index:
    lines = (line.partition("=") for _, line in read_lines(file, MAX_SETTINGS_BYTES))
    settings = {key.strip().lower(): value.strip() for key, _, value in lines if key[:1] != "#"}
    names = paths.locate(PureWindowsPath(settings.get("names", "")), file.parent)
    places = [
        (split, PureWindowsPath(place))
        for split in SPLITS
        for key, place in settings.items()
        if split_word(key) == split and place
    ]
    return Index(ClassList(names) if names and names.is_file() else None, places)
