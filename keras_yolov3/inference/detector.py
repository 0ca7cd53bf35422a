"""`Detector`: photos in, `Detections` out, whatever the model's format."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, overload

import numpy as np

from keras_yolov3.acceleration.hardware import cores
from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.architecture.spec import KEEP_SCORE, Spec
from keras_yolov3.errors import InputError, suggestion
from keras_yolov3.files.images import Photo, read_input
from keras_yolov3.files.text import Location
from keras_yolov3.geometry.overlap import survivors
from keras_yolov3.geometry.resize import Placement, ResizeMode, Size
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.engines.engine import Engine, Precision, RawDetections
from keras_yolov3.inference.engines.opening import open_engine
from keras_yolov3.loading import model_path

if TYPE_CHECKING:
    from keras_yolov3.inference.video.detecting import Video
    from keras_yolov3.model import YOLOv3

_Prepared = tuple[np.ndarray, Placement]


class Detector:
    """Finds objects in photos. One instance may be called from many threads.

    One that was made from a file can be pickled, and opens that file again.

    Args:
        model: A `.keras`, `.tflite`, `.onnx` or `.weights` file, a SavedModel folder, a preset, a
            `YOLOv3` with the weights that it has now, or a `Detector` to share the network of.
        score: Detections must score over this. The default is the threshold that `train` chose for
            the model, or else 0.25. An export never goes below the score that it was made with.
        classes: Report only the classes with these names.
        iou, max_detections, size: Override the model's own. They are fixed in an export.
        multi_label: Likewise: whether an object may be reported under several classes.
        resize: Overrides `letterbox` or `stretch`.
        cfg, names: For Darknet weights, as in `load_model`.
        threads: For a `.tflite` or `.onnx` file. The default is all cores.
        precision: For an `.onnx` file: `float32`, or `bfloat16` on a processor that has it. That is
            the default for a file whose export measured that its AP holds.

    Raises:
        InputError: If the model or a photo cannot be read, or an export has fixed an option.

    Example:
        >>> found = yolo.Detector("run/model.tflite")("photo.jpg")
        >>> boxes, scores, names = found.boxes, found.scores, found.names
    """

    spec: Spec
    _classes: Sequence[str] | None
    _reopen: Callable[..., Engine] | None

    def __init__(
        self,
        model: "Location | YOLOv3 | Detector | Engine",
        score: float | None = None,
        *,
        classes: Sequence[str] | None = None,
        iou: float | None = None,
        max_detections: int | None = None,
        multi_label: bool | None = None,
        size: int | str | Size | None = None,
        resize: ResizeMode | None = None,
        cfg: Location | None = None,
        names: Location | None = None,
        threads: int | None = None,
        precision: Precision | None = None,
    ) -> None:
        # The engine keeps low scores too, so that it can serve `evaluate` or another threshold.
        least = KEEP_SCORE if score is None else min(score, KEEP_SCORE)
        if isinstance(model, Detector):
            classes = model._classes if classes is None else classes
            resize, reopen = resize or model.spec.resize, model._reopen
            lower = reopen and least < min(model.engine.spec.score, KEEP_SCORE)
            model = reopen(score=least) if reopen and lower else model.engine
        options: dict = {"score": least, "size": size, "threads": threads}
        options |= {"iou": iou, "max_detections": max_detections, "multi_label": multi_label}
        options |= {"precision": precision}
        options |= {"cfg": cfg and Path(cfg).absolute(), "names": names and Path(names).absolute()}
        self._reopen = None
        if isinstance(model, str | os.PathLike):
            model = model_path(model)
            self._reopen = partial(open_engine, model.absolute(), **options)
        self.engine = open_engine(model, **options)

        built = self.engine.spec
        score = built.threshold if score is None else score
        self.spec = built.changed(score=max(score, built.score), resize=resize)
        self.class_names = built.class_names
        self._classes = classes = [classes] if isinstance(classes, str) else classes
        if classes is None:
            classes = self.class_names
        elif not len(classes):
            raise InputError("Expected the names of one or more classes, or None for all.")
        self._reported = np.zeros(len(self.class_names), bool)
        for name, label in zip(classes, find_classes(classes, self.class_names), strict=True):
            if label is None:
                raise InputError(
                    f"The model has no class {name!r}. {suggestion(name, self.class_names)}"
                )
            self._reported[label] = True

    @cached_property
    def engine(self) -> Engine:
        """After unpickling it opens at the first call, where a worker can report a failure."""
        assert self._reopen
        return self._reopen()

    def __getstate__(self) -> dict:
        if self._reopen is None:
            raise InputError("Only a Detector that was made from a file can be pickled or copied.")
        return {name: value for name, value in vars(self).items() if name != "engine"}

    @overload
    def __call__(self, photos: Photo) -> Detections: ...
    @overload
    def __call__(self, photos: list | tuple) -> list[Detections]: ...
    def __call__(self, photos: Photo | list | tuple) -> Detections | list[Detections]:
        """Detect in a path, bytes, a uint8 RGB array or a PIL image, or in a list of them."""
        if isinstance(photos, list | tuple) or (
            isinstance(photos, np.ndarray) and photos.ndim == 4
        ):
            return list(self.each(photos))
        return self.finish([self.prepare(photos)])[0]

    def video(
        self,
        source: Location | int,
        track: bool = False,
        *,
        line: Sequence[float] | None = None,
        tile: int | None = None,
    ) -> "Video":
        """Detect in each frame of a file, a camera by its number, or a stream by its URL.

        A live source drops the frames that there is no time for, and reconnects for ever.

        Args:
            track: Follow objects, which gives the detections `tracks` and running `counts`.
            line: x1, y1, x2, y2 in pixels. Track, and count the objects that cross it.
            tile: Also look at tiles of this many pixels, for small objects.

        Returns:
            An iterator of `Detections`, with their `frame` and `time`. Its own `pixels` are those
            of the latest frame.

        Raises:
            InputError: If the source does not open. If a file is damaged or cut off, after the last
                frame that could be read.
        """
        from keras_yolov3.inference.video.detecting import Video

        return Video(self, source, track, line, tile)

    def each(self, photos: Iterable[Photo]) -> Iterator[Detections]:
        """Detect in any number of photos, in order, decoding ahead in bounded memory."""
        for result in self.try_each(photos):
            if isinstance(result, InputError):
                raise result
            yield result

    def try_each(self, photos: Iterable[Photo]) -> Iterator[Detections | InputError]:
        """As `each`, but a photo that cannot be read gives its error and the rest go on."""
        photos, size = iter(photos), self.engine.batch_size
        pending: deque[Future[_Prepared]] = deque()
        with ThreadPoolExecutor(cores()) as pool:
            while True:
                ahead = islice(photos, size + max(size, cores()) - len(pending))
                pending.extend(pool.submit(self.prepare, photo) for photo in ahead)
                if not pending:
                    return
                yield from self._results(
                    [pending.popleft() for _ in range(min(size, len(pending)))]
                )

    def prepare(self, photo: Photo) -> _Prepared:
        """The first half of a call, decoding and resizing, for pipelines that overlap the two."""
        return read_input(photo, self.spec.size, self.spec.resize)

    def finish(self, prepared: Sequence[_Prepared]) -> list[Detections]:
        """The second half, for a batch."""
        rows = self.engine([pixels for pixels, _ in prepared]) if prepared else []
        return [self._detections(r, place) for r, (_, place) in zip(rows, prepared, strict=True)]

    def _results(self, batch: list[Future[_Prepared]]) -> Iterator[Detections | InputError]:
        found = iter(self.finish([job.result() for job in batch if not job.exception()]))
        for job in batch:
            try:
                job.result()
            except InputError as error:
                yield error
            else:
                yield next(found)

    def _detections(self, rows: RawDetections, placement: Placement) -> Detections:
        boxes, scores, labels = rows
        boxes, keep = placement.to_photo(boxes), np.flatnonzero(scores > self.spec.score)
        if not self.spec.multi_label and placement.inner != placement.outer and len(keep) > 1:
            # The engine saw the margins too. Cut back to the photo, two boxes may coincide.
            keep = keep[survivors(boxes[keep], scores[keep], keep * 0, self.spec.repeat_iou)]
        keep = keep[self._reported[labels[keep]]]
        return Detections(
            boxes[keep], scores[keep], labels[keep], self.class_names, placement.photo
        )
