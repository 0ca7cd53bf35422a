"""The files that `detect --out` writes. Each appears whole or not at all."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager

from keras_yolov3.datasets.finding.prelabelled import COCO_FILE, list_photos
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import encode_photo
from keras_yolov3.files.output import Output
from keras_yolov3.inference.coco_files import RESULTS_FILE, coco_dataset, coco_results, image_id
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.drawing import draw_tally
from keras_yolov3.inference.sources import Frame, Source, Write

_JSON_FILE = "detections.jsonl"
_JPEG_SIDE = 65_500


def as_record(frame: Frame, found: Detections) -> dict:
    columns = found.boxes.astype(float).round(2).tolist(), found.labels.tolist(), found.names
    rows = [
        {"box": box, "label": label, "name": name, "score": round(score, 5)}
        for box, label, name, score in zip(*columns, found.scores.tolist(), strict=True)
    ]
    record: dict = {"source": str(frame.source)}
    if frame.video:
        record |= {"frame": frame.video.number, "time": round(frame.video.time, 6)}
    record |= {"width": found.size[1], "height": found.size[0], "detections": rows}
    if found.counts and found.tracks is not None:
        record["counts"] = vars(found.counts)
        for row, track in zip(rows, found.tracks.tolist(), strict=True):
            row["track"] = track if track >= 0 else None
    return record


@contextmanager
def open_writers(
    output: Output,
    kinds: Sequence[str],
    sources: Sequence[Source],
    class_names: Sequence[str],
    line: Sequence[float] | None = None,
) -> Iterator[Write]:
    """One function that writes a result in each of the `kinds`. No file may be in the way."""
    targets: dict[str, list] = {
        "pictures": [_picture_name(source) for source in sources],
        "json": [_JSON_FILE],
        "coco": [RESULTS_FILE, COCO_FILE],
    }
    output.check(output.folder / name for kind in kinds for name in targets.get(kind, []))
    if "yolo" in kinds:
        _check_apart(sources, "label file", str)
    if "coco" in kinds:
        _check_apart(sources, "COCO image id", image_id)
    unopened: dict[str, list[AbstractContextManager[Write]]] = {
        "pictures": [_pictures(output, line)],
        "json": [_json_lines(output)],
        "coco": [coco_results(output, class_names), coco_dataset(output, class_names)],
        "yolo": [_yolo_labels(output, sources, class_names)],
    }
    with ExitStack() as stack:
        writers = [stack.enter_context(w) for kind in dict.fromkeys(kinds) for w in unopened[kind]]

        try:
            with _in_background(writers) as write:
                yield write
        except KeyboardInterrupt:
            if any(source.remote is not None for source in sources):
                stack.close()  # this is how a live source is stopped, so its files are finished
            raise
    if {"yolo", "coco"} & {*kinds}:
        list_photos(output, (source.path for source in sources if not source.is_video))


@contextmanager
def _in_background(writers: Sequence[Write]) -> Iterator[Write]:
    """Write in order on another thread, so that the next detection does not wait for the disk."""
    pending: deque[Future] = deque()

    def write(frame: Frame, found: Detections) -> None:
        while pending:
            pending.popleft().result()
        pending.extend(pool.submit(writer, frame, found) for writer in writers)

    with ThreadPoolExecutor(1) as pool:
        yield write
    for job in pending:
        job.result()


def _check_apart(sources: Sequence[Source], what: str, key: Callable[[str], object]) -> None:
    """Refuse two sources that a format, which knows each by its stem, cannot tell apart."""
    owners: dict[object, Source] = {}
    for source in sources:
        own = source.stem.with_name(source.path.stem) if source.remote is None else source.stem
        stem = own.as_posix().casefold()
        if (other := owners.setdefault(key(stem), source)) is not source:
            raise InputError(f"{other.path} and {source.path} would share one {what}. Rename one.")


def _picture_name(source: Source) -> str:
    return f"{source.stem}.mp4" if source.is_video else f"{source.stem}.jpg"


@contextmanager
def _pictures(output: Output, line: Sequence[float] | None) -> Iterator[Write]:
    with ExitStack() as current_video:
        add_frame: Callable

        def write(frame: Frame, found: Detections) -> None:
            nonlocal add_frame
            path, pixels = output.folder / _picture_name(frame.source), found.draw(frame.photo)
            if not frame.video:
                kind = "JPEG" if max(found.size) <= _JPEG_SIDE else "PNG"
                with output.file(path if kind == "JPEG" else path.with_suffix(".png")) as draft:
                    draft.write_bytes(encode_photo(pixels, kind))
                return
            if frame.video.number == 0:
                from keras_yolov3.inference.video.writing import write_video

                current_video.close()
                add_frame = current_video.enter_context(write_video(output, path, frame.video))
            if found.counts:
                pixels = draw_tally(pixels, found.counts.lines(), line)
            add_frame(frame.video._replace(pixels=pixels))

        yield write


@contextmanager
def _json_lines(output: Output) -> Iterator[Write]:
    with output.file(output.folder / _JSON_FILE) as draft, draft.open("w") as file:
        yield lambda frame, found: print(json.dumps(as_record(frame, found)), file=file)


@contextmanager
def _yolo_labels(
    output: Output, sources: Sequence[Source], class_names: Sequence[str]
) -> Iterator[Write]:
    from keras_yolov3.inference.prelabels import PreLabels  # which needs the datasets' readers

    labels = PreLabels(output, sources, class_names)
    yield labels.write
    labels.report()
