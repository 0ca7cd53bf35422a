"""Detections as YOLO label files, added to a folder that may have labels of its own."""

import filecmp
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from keras_yolov3.architecture.class_names import find_classes, label_lines
from keras_yolov3.darknet.labels import write_labels
from keras_yolov3.datasets.finding.class_lists import has_list_name, own_class_list, read_names
from keras_yolov3.datasets.finding.index_paths import images_of, labels_of
from keras_yolov3.datasets.finding.names import name_key
from keras_yolov3.datasets.finding.source import is_image, walk
from keras_yolov3.datasets.readers.yolo import FolderLabels, is_label_file
from keras_yolov3.errors import InputError, listed
from keras_yolov3.files.output import Output
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.sources import Frame, Source

log = logging.getLogger(__name__)


class PreLabels:
    """Numbers classes as the folder does, and leaves a photo that has labels as it is."""

    def __init__(self, output: Output, sources: Sequence[Source], names: Sequence[str]) -> None:
        self.output, self._kept, self._unlisted = output, 0, Counter[str]()
        files = walk(output.folder)
        self._paths = self._label_paths([one for one in sources if not one.is_video], files)
        self._numbers = self._class_numbers(names, self._class_list(files))

    def write(self, frame: Frame, found: Detections) -> None:
        path = self._paths.get(frame.source) or self.output.folder / f"{frame.stem}.txt"
        if path.exists() and not (self.output.overwrite and self.output.is_ours(path)):
            self._kept += 1
            return
        known = self._numbers[found.labels] >= 0
        self._unlisted.update(found[~known].names)
        with self.output.file(path) as draft:
            write_labels(draft, found.boxes[known], self._numbers[found.labels[known]], found.size)

    def report(self) -> None:
        if self._kept:
            log.warning(
                "%d images have labels already, which are kept. --overwrite replaces only "
                "pre-labels that nobody has edited.",
                self._kept,
            )
        if self._unlisted:
            log.warning(
                "%d detections are not saved, because the folder's class list lacks %s. "
                "To save them, add those names at its end and pass --overwrite.",
                *(self._unlisted.total(), listed(list(self._unlisted))),
            )

    def _class_numbers(self, names: Sequence[str], file: Path | None) -> np.ndarray:
        """Each class's number in the folder's list, or −1. A list of ours grows at its end."""
        classes = read_names(file) if file else {}
        known = list(classes.values())
        own = self.output.folder / "classes.txt"
        if file is None or (file.absolute() == own.absolute() and self.output.is_ours(own)):
            places = find_classes(names, known)
            if new := [name for name, at in zip(names, places, strict=True) if at is None]:
                with self.output.file(own, extends=True) as draft:
                    draft.write_bytes(label_lines(known := known + new))
            classes = dict(enumerate(known))
        numbers, places = list(classes), find_classes(names, known)
        if all(at is None for at in places):
            raise InputError(f"{file} lists none of the model's classes: {listed(names)}.")
        return np.array([-1 if at is None else numbers[at] for at in places])

    def _class_list(self, files: list[Path]) -> Path | None:
        folder = self.output.folder.absolute()
        if file := own_class_list(folder, files):
            return file
        if labels := next(
            (f for f in files if f.suffix.lower() == ".txt" and is_label_file(f)), None
        ):
            raise InputError(
                f"{labels} gives classes by number, but no file names them, so new labels could "
                f"not be numbered alike. Add a classes.txt to {folder}, with one name on each line."
            )
        return None

    def _label_paths(self, sources: Sequence[Source], files: list[Path]) -> dict[Source, Path]:
        """Where each photo's label goes. For one in the folder, that is where a reader looks."""
        folder, paths, namesakes = self.output.folder, {}, defaultdict(list)
        for photo in filter(is_image, {*files, *images_of(folder).glob("[!.]*")}):
            namesakes[name_key(photo.stem)].append(photo)
        labelled = cache(FolderLabels)

        @cache
        def labels_folder(home: Path) -> Path:
            """A project that has only `images` so far gets `labels`, as Label Studio expects."""
            is_new = home == folder / "images" and not labelled(home).files
            return folder / "labels" if is_new and labels_of(home) == home else labels_of(home)

        def label_of(photo: Path) -> Path:
            found = labelled(photo.parent).of(photo.name)
            return found or labels_folder(photo.parent) / f"{photo.stem}.txt"

        inside = {photo.resolve(): photo for photo in filter(is_image, files)}
        for source in sources:
            path = folder / f"{source.stem}.txt"
            if own := inside.get(source.path.resolve()):
                if not (path := label_of(own)).is_relative_to(folder):
                    raise InputError(f"The labels of {folder} are in {path.parent}. Write there.")
            else:
                for other in namesakes[name_key(path.stem)]:
                    if not (self.output.is_ours(other) or filecmp.cmp(other, source.path)):
                        raise InputError(f"{path} would label {other} too. Rename {source.path}.")
                    if label_of(other).exists() and not path.exists():
                        path = label_of(other)
            if has_list_name(path):
                raise InputError(f"{path} would be read as a class list. Rename {source.path}.")
            paths[source] = path if path.is_relative_to(folder) else folder / f"{source.stem}.txt"
        return paths
