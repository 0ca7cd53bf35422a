"""`compress`: from a trained model to the fastest one that is nearly as accurate."""

import hashlib
import io
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import keras
import msgspec

from keras_yolov3.acceleration.hardware import require_tensorflow
from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.compression.cutting import Cutter
from keras_yolov3.compression.folder import CompressedRun
from keras_yolov3.compression.search import Aim, Goal, Search, Step
from keras_yolov3.compression.timing import time_file, time_network
from keras_yolov3.datasets.dataset import Dataset
from keras_yolov3.datasets.load import Data, as_dataset, check_outside
from keras_yolov3.errors import InputError, checked, refuse
from keras_yolov3.evaluation.evaluate import evaluate
from keras_yolov3.files.images import read_input
from keras_yolov3.files.output import Output
from keras_yolov3.files.text import Location
from keras_yolov3.formats import is_export
from keras_yolov3.geometry.resize import ResizeMode, Size
from keras_yolov3.loading import load_model, model_path
from keras_yolov3.model import YOLOv3
from keras_yolov3.training.fingerprint import differences, fingerprint
from keras_yolov3.training.recipe import Recipe
from keras_yolov3.training.run_folder import RunFolder, check_resume_or_overwrite
from keras_yolov3.training.train import train, trainable

log = logging.getLogger(__name__)

_EPOCHS = 30
"""Of each step, where no time is given."""
_RATE = 5e-3
"""A pruned model has much to relearn, and little time."""
_INHERITED = "augmentation", "crop", "assignment", "loss"
"""Where the source comes from a run, the steps are trained with these settings of it."""


def compress(
    model: Location | YOLOv3,
    data: Data,
    out: Location,
    *,
    max_loss: float | None = None,
    latency: float | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    since: float | None = None,
    size: int | str | Size | None = None,
    resize: ResizeMode | None = None,
    cfg: Location | None = None,
    names: Location | None = None,
    **reading: Any,
) -> YOLOv3:
    """Prune and train a model in steps, and fill the run folder `out` with the fastest that holds.

    Args:
        model: Anything that `load_model` opens. It keeps only the classes that the data has.
        max_loss: How much AP on `val` may be lost. The default is 0.01.
        latency: Aim at this many milliseconds an image instead, as `export` times a `.tflite` here.
        minutes: Fit all steps into this time. Without it, each has 30 epochs.
        resume: Carry on in `out`, from the last finished epoch, with the same model and data.
        overwrite: Replace an earlier run in `out`.
        since: As in `train`.
        size, resize, cfg, names: As in `load_model`.
        reading: Options of `load_dataset`, such as `images` and `classes`.

    Returns:
        The chosen model, which is the source if no faster one holds. Its metrics are printed.

    Raises:
        InputError: If `out` is taken, or the model does not know the data's classes.

    Example:
        >>> fast = yolo.compress("run", "photos", "fast", latency=100)
    """
    begun = since or time.monotonic()
    require_tensorflow("compress")
    check_resume_or_overwrite(resume, overwrite)
    if latency is not None:
        refuse("the aim is a latency", max_loss=max_loss)
    goal = checked(Goal(max_loss, latency, minutes, seed), Goal)
    path = None if isinstance(model, YOLOv3) else model_path(model)
    check_outside(out, data)
    with Output(Path(out), resume or overwrite, [path, cfg, names], is_export) as output:
        (folder := CompressedRun(output)).check(path)
        search = Search.read(folder.state) if resume else None
        check_outside(out, dataset := as_dataset(data, **reading))
        source = load_model(path or model, size=size, resize=resize, cfg=cfg, names=names)
        source, dataset = _on_shared_classes(source, trainable(dataset))
        if search:
            _check_same(search, source, dataset, goal, out)
        else:
            search = _begin(source, dataset, goal)

        recipe = _recipe_for(path)

        def model_of(step: int) -> YOLOv3:
            return load_model(folder.step(step).model) if step else source

        @lru_cache(1)
        def cutter_of(step: int) -> Cutter:
            return Cutter(model_of(step), search.steps[step], dataset, search.goal.seed or 0)

        begun, published = begun - search.seconds, None
        while True:
            search.seconds = time.monotonic() - begun
            folder.save(search)
            if not (aim := search.next_aim()):
                break
            if search.chosen and search.chosen != published:
                folder.publish(search, model_of(published := search.chosen), dataset["val"])
            _take_step(search, aim, cutter_of, dataset, folder, recipe)

        metrics = folder.publish(search, best := model_of(search.chosen), dataset["val"])
        folder.remove_steps_from(len(search.steps))
    print(f"On val, {folder.run.model} has:\n{metrics}\n{_outcome(search)}", flush=True)
    return best


def _on_shared_classes(model: YOLOv3, data: Dataset) -> tuple[YOLOv3, Dataset]:
    """Both with the data's classes, in the model's order and under its names."""
    labels = set(find_classes(data.class_names, model.class_names))
    names = tuple(name for label, name in enumerate(model.class_names) if label in labels)
    splits = {name: data[name].relabelled(names or model.class_names) for name in ("train", "val")}
    return load_model(model, class_names=names), replace(data, class_names=names, splits=splits)


def _begin(source: YOLOv3, data: Dataset, goal: Goal) -> Search:
    ap = evaluate(source, data["val"]).ap
    if not ap:
        raise InputError("The model finds nothing in val, so it has no AP to keep. Train it first.")
    step = Step(time_network(source), ap, source.size, source.count_params())
    log.info("The source takes %.1f ms, and has AP %.3f.", step.milliseconds, ap)
    return Search(source=_digest(source), data=fingerprint(data), goal=goal, steps=[step])


def _check_same(search: Search, source: YOLOv3, data: Dataset, goal: Goal, out: Location) -> None:
    changes = differences(search.data, fingerprint(data))
    changes += ["the model is another"] * (_digest(source) != search.source)
    for name, value in msgspec.structs.asdict(goal).items():
        if value not in (None, old := getattr(search.goal, name)):
            changes.append(f"{name} was {'not given' if old is None else old}")
    if changes:
        raise InputError(f"{out} cannot resume: {'; '.join(changes)}. Use another --out.")


def _digest(model: YOLOv3) -> str:
    digest = hashlib.sha256(repr((model.size, model.spec.resize)).encode())
    for weight in model.named_weights().values():
        digest.update(weight.numpy().tobytes())
    return digest.hexdigest()


def _recipe_for(source: Path | None) -> Recipe:
    run = source and RunFolder(source.parent)
    own = (
        Recipe.from_file(run.recipe)
        if run and source == run.model and run.recipe.exists()
        else None
    )
    return Recipe(lr=_RATE, **{name: getattr(own or Recipe(), name) for name in _INHERITED})


def _take_step(
    search: Search,
    aim: Aim,
    cutter_of: Callable[[int], Cutter],
    data: Dataset,
    folder: CompressedRun,
    recipe: Recipe,
) -> None:
    """Cut the parent and train it, or carry on with that, and add the result to the search."""
    begun, run = time.monotonic(), folder.step(number := len(search.steps))
    log.info("Step %d aims at %.1f ms.", number, aim.milliseconds)

    def note_checkpoint(epoch: int, _: object) -> None:
        if epoch and not search.is_training:
            search.is_training = True
            folder.save(search)

    options: dict[str, Any] = {"resume": True}
    if not search.is_training:
        small, seed = cutter_of(aim.parent)(aim.milliseconds), (search.goal.seed or 0) + number
        options = {"model": small, "overwrite": True, "seed": seed % 2**31, "epochs": _EPOCHS}
        options |= {"config": recipe, "multi_label": small.spec.multi_label}
        if aim.minutes:
            cutting = (time.monotonic() - begun) / 60
            options |= {"epochs": None, "minutes": search.training_minutes(aim.minutes, cutting)}
    with _quiet_training():
        noting = keras.callbacks.LambdaCallback(on_epoch_begin=note_checkpoint)
        model = train(data, run.path, callbacks=[noting], **options)

    taken = time_file(
        run.tflite, read_input(data["val"][0].photo, model.size, model.spec.resize)[0]
    )
    ap = evaluate(run.tflite, data["val"]).ap
    log.info("Step %d takes %.1f ms, and has AP %.3f.", number, taken, ap)
    search.steps.append(Step(taken, ap, model.size, model.count_params(), aim.parent))
    search.is_training = False


@contextmanager
def _quiet_training() -> Iterator[None]:
    """Only its bar and its warnings. Each step's folder has its log and its report."""
    logger = logging.getLogger("keras_yolov3")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        logger.setLevel(level)


def _outcome(search: Search) -> str:
    source, best = search.steps[0], search.steps[search.chosen]
    gain = source.milliseconds / best.milliseconds
    lines = [
        f"It takes {best.milliseconds:.1f} ms, and is {gain:.1f} times as fast as its source. "
        f"AP was {source.ap:.3f}, and is {best.ap:.3f}."
    ]
    if search.goal.latency and best.milliseconds > search.goal.latency:
        lines.append(f"{search.goal.latency:g} ms was not reached: there is nothing more to cut.")
    elif not search.chosen:
        reason = "it is fast enough" if search.goal.latency else "no faster model was as accurate"
        lines.append(f"The source is kept, since {reason}.")
    return "\n".join(lines)
