"""Detections as YOLO label files, added to a folder that may have labels of its own."""

import filecmp
import logging
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from keras_yolov3.class_names import find_classes, label_lines
from keras_yolov3.darknet.labels import write_labels
from keras_yolov3.data.readers.class_lists import class_list_in, has_list_name, read_names
from keras_yolov3.data.readers.source import is_image, name_key
from keras_yolov3.data.readers.yolo import is_label_file
from keras_yolov3.errors import InputError, listed
from keras_yolov3.files.output import Output
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.sources import Frame, Source

log = logging.getLogger(__name__)


class PreLabels:
    """Numbers classes as the folder does, and leaves a photo that has labels as it is."""

    def __init__(self, output: Output, sources: Sequence[Source], names: Sequence[str]) -> None:
        self.output, self._kept, self._unlisted = output, 0, Counter[str]()
        self._check_photos([source for source in sources if not source.is_video])
        self._numbers = self._class_numbers(names)

    def write(self, frame: Frame, found: Detections) -> None:
        path = self.output.folder / f"{frame.stem}.txt"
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

    def _class_numbers(self, names: Sequence[str]) -> np.ndarray:
        """Each class's number in the folder's list, or −1. A list of ours grows at its end."""
        file = self._class_list()
        classes = read_names(file) if file else {}
        known = list(classes.values())
        own = self.output.folder / "classes.txt"
        if file is None or (file == own and self.output.is_ours(own)):
            places = find_classes(names, known)
            if new := [name for name, at in zip(names, places, strict=True) if at is None]:
                with self.output.file(own, extends=True) as draft:
                    draft.write_bytes(label_lines(known := known + new))
            classes = dict(enumerate(known))
        numbers, places = list(classes), find_classes(names, known)
        if all(at is None for at in places):
            raise InputError(f"{file} lists none of the model's classes: {listed(names)}.")
        return np.array([-1 if at is None else numbers[at] for at in places])

    def _class_list(self) -> Path | None:
        """The folder's own or, if it is part of a dataset, the one just above."""
        folder = self.output.folder.absolute()
        labels = next(filter(is_label_file, folder.glob("*.txt")), None)
        in_dataset = labels or "labels" in map(str.lower, folder.parts[-2:])
        for place in self.output.folder, *folder.parents[: 2 if in_dataset else 0]:
            if file := class_list_in(sorted(filter(Path.is_file, place.glob("[!.]*")))):
                return file
        if labels:
            raise InputError(
                f"{labels} gives classes by number, but no file names them, so new labels could "
                f"not be numbered alike. Add a classes.txt to {folder}, with one name on each line."
            )
        return None

    def _check_photos(self, sources: Sequence[Source]) -> None:
        """Refuse a photo whose label file would be taken for something else."""

        @cache
        def photos_in(folder: Path) -> dict[str, list[Path]]:
            found: dict[str, list[Path]] = {}
            for path in filter(is_image, folder.glob("*")):
                found.setdefault(name_key(path.stem), []).append(path)
            return found

        for source in sources:
            label = self.output.folder / f"{source.stem}.txt"
            if has_list_name(label):
                raise InputError(f"{label} would be read as a class list. Rename {source.path}.")
            for other in photos_in(label.parent).get(name_key(label.stem), []):
                if not (filecmp.cmp(other, source.path) or self.output.is_ours(other)):
                    raise InputError(f"{label} would label {other} too. Rename {source.path}.")
