"""The files that `detect --out` writes. Each appears whole or not at all."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

from keras_yolov3.class_names import find_classes, label_lines
from keras_yolov3.darknet.labels import write_labels
from keras_yolov3.darknet.presets import COCO_NAMES
from keras_yolov3.errors import InputError
from keras_yolov3.images import encode_photo
from keras_yolov3.inference.detections import Detections
from keras_yolov3.inference.sources import Frame, Source
from keras_yolov3.inference.video import write_video
from keras_yolov3.output import check_vacant, staged

Write = Callable[[Frame, Detections], None]


def as_record(frame: Frame, found: Detections) -> dict:
    columns = found.boxes.astype(float).round(2).tolist(), found.labels.tolist(), found.names
    return {
        "source": str(frame.source.path),
        **({} if frame.number is None else {"frame": frame.number}),
        "width": found.size[1],
        "height": found.size[0],
        "detections": [
            {"box": box, "label": label, "name": name, "score": round(score, 5)}
            for box, label, name, score in zip(*columns, found.scores.tolist(), strict=True)
        ],
    }


@contextmanager
def open_writers(
    folder: Path,
    kinds: Sequence[str],
    sources: Sequence[Source],
    class_names: Sequence[str],
    overwrite: bool,
) -> Iterator[Write]:
    """One function that writes a result in each of the `kinds`. No file may be in the way."""
    inputs = {source.path.resolve() for source in sources}
    for target in (folder / name for kind in kinds for name in _targets(kind, sources)):
        if target.resolve() in inputs:
            raise InputError(f"{target} is one of the inputs. Choose another folder for --out.")
        check_vacant(target, overwrite)
    openers: dict[str, Callable[[], AbstractContextManager[Write]]] = {
        "pictures": lambda: _pictures(folder),
        "json": lambda: _json_lines(folder / "detections.jsonl"),
        "coco": lambda: _coco_results(folder / "results.json"),
        "yolo": lambda: _yolo_labels(folder, class_names),
    }
    with ExitStack() as stack:
        writers = [stack.enter_context(openers[kind]()) for kind in dict.fromkeys(kinds)]

        def write(frame: Frame, found: Detections) -> None:
            for writer in writers:
                writer(frame, found)

        # Ctrl-C is how a camera is stopped, so the files are finished and not thrown away.
        stopped = True
        with suppress(KeyboardInterrupt):
            yield write
            stopped = False
    if stopped:
        raise KeyboardInterrupt


def _targets(kind: str, sources: Sequence[Source]) -> list[str]:
    if kind == "pictures":
        return [_picture_name(source) for source in sources]
    if kind == "yolo":
        return [
            "classes.txt",
            *(f"{s.stem}_frames" if s.is_video else f"{s.stem}.txt" for s in sources),
        ]
    return ["detections.jsonl" if kind == "json" else "results.json"]


def _picture_name(source: Source) -> str:
    return f"{source.stem}.mp4" if source.is_video else f"{source.stem}.jpg"


@contextmanager
def _pictures(folder: Path) -> Iterator[Write]:
    with ExitStack() as current_video:
        add_frame: Callable[[np.ndarray], None]

        def write(frame: Frame, found: Detections) -> None:
            nonlocal add_frame
            path, pixels = folder / _picture_name(frame.source), found.draw(frame.photo)
            if frame.number is None:
                with staged(path) as draft:
                    draft.write_bytes(encode_photo(pixels))
                return
            if frame.number == 0:
                current_video.close()
                add_frame = current_video.enter_context(write_video(path, frame.fps, found.size))
            add_frame(pixels)

        yield write


@contextmanager
def _json_lines(path: Path) -> Iterator[Write]:
    with staged(path) as draft, draft.open("w") as file:
        yield lambda frame, found: print(json.dumps(as_record(frame, found)), file=file)


@contextmanager
def _coco_results(path: Path) -> Iterator[Write]:
    """COCO's result format. An image's id is its stem, as a number where it is one."""
    with staged(path) as draft, draft.open("w") as file:
        separator = ""

        def write(frame: Frame, found: Detections) -> None:
            nonlocal separator
            stem = _frame_stem(frame)
            ids = _category_ids(found.class_names)[found.labels].tolist()
            boxes = found.xywh.astype(float).round(2).tolist()
            for box, category, name, score in zip(
                boxes, ids, found.names, found.scores.tolist(), strict=True
            ):
                row = {"image_id": int(stem) if stem.isdecimal() else stem, "category_id": category}
                row |= {"category_name": name, "bbox": box, "score": round(score, 5)}
                file.write(f"{separator}\n{json.dumps(row)}")
                separator = ","

        file.write("[")
        yield write
        file.write("\n]\n")


@cache
def _category_ids(class_names: tuple[str, ...]) -> np.ndarray:
    """COCO's own ids, with their gaps, for COCO's classes. Other classes count from 1."""
    if find_classes(class_names, COCO_NAMES.read_text().splitlines()) == list(range(80)):
        return np.setdiff1d(np.arange(1, 91), [12, 26, 29, 30, 45, 66, 68, 69, 71, 83])
    return np.arange(1, len(class_names) + 1)


@contextmanager
def _yolo_labels(folder: Path, class_names: Sequence[str]) -> Iterator[Write]:
    def write(frame: Frame, found: Detections) -> None:
        with staged(folder / f"{_frame_stem(frame)}.txt") as draft:
            write_labels(draft, found.boxes, found.labels, found.size)

    with staged(folder / "classes.txt") as draft:
        draft.write_bytes(label_lines(class_names))
    yield write


def _frame_stem(frame: Frame) -> str:
    stem = frame.source.stem.as_posix()
    return stem if frame.number is None else f"{stem}_frames/{frame.number:06}"
