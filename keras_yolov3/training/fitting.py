"""A recipe as calls to `model.compile` and `model.fit`."""

import re
from collections.abc import Sequence
from importlib.util import find_spec

import keras
import msgspec
import tensorflow as tf

from keras_yolov3.datasets.dataset import Dataset
from keras_yolov3.errors import InputError
from keras_yolov3.model import YOLOLoss, YOLOv3
from keras_yolov3.model.marks import label_marks
from keras_yolov3.pipeline.batches import Batches
from keras_yolov3.pipeline.tf_data import split_batches, with_targets
from keras_yolov3.training.callbacks import ProgressBar, SaveRun, StopOnNonFinite
from keras_yolov3.training.checkpoint import Checkpoint
from keras_yolov3.training.devices import distributed
from keras_yolov3.training.fingerprint import Fingerprint
from keras_yolov3.training.optimizers import make_optimizer
from keras_yolov3.training.recipe import Recipe, SettledRecipe
from keras_yolov3.training.run_folder import RunWriter
from keras_yolov3.training.schedule import Schedule
from keras_yolov3.training.validation import MeanAveragePrecision

_ENDLESS = 10**9


def fit(
    model: YOLOv3,
    data: Dataset,
    outline: Fingerprint,
    recipe: SettledRecipe,
    writer: RunWriter | None,
    strategy: tf.distribute.Strategy,
    checkpoint: Checkpoint | None,
    own_callbacks: Sequence[keras.callbacks.Callback],
) -> None:
    """Train to the end of the recipe, from the checkpoint if there is one.

    Of several machines, only the one that has a `writer` validates.
    """
    history = list(checkpoint.history) if checkpoint else []
    epochs, replicas = recipe.epochs or _ENDLESS, strategy.num_replicas_in_sync
    schedule = Schedule(recipe.lr, recipe.warmup, recipe.decay, recipe.minutes, epochs)
    schedule.seconds = history[-1]["seconds"] if history else 0.0
    batches = Batches(
        data["train"].relabelled(model.class_names),
        model.size,
        model.spec.resize,
        recipe.batch_size // replicas,
        recipe.augmentation,
        recipe.seed,
        recipe.cache_megabytes,
        replicas,
        crop=recipe.crop,
    )
    pipeline = distributed(
        strategy,
        batches,
        lambda: with_targets(
            split_batches(batches),
            model,
            batches.window,
            recipe.assignment,
            label_marks(recipe.multi_label),
        ),
    )

    def steer(epoch: int, logs: object) -> None:
        batches.epoch = epoch
        if schedule.progress >= recipe.mosaic_until:
            batches.augmentation = msgspec.structs.replace(recipe.augmentation, mosaic=0.0)

    bar = ProgressBar(schedule)
    callbacks = [schedule, keras.callbacks.LambdaCallback(on_epoch_begin=steer), StopOnNonFinite()]
    callbacks += [MeanAveragePrecision(data["val"])] if writer else []
    callbacks += own_callbacks  # which can then read `val_ap`, and add to what is saved
    if writer:
        callbacks += [SaveRun(writer, schedule, history, outline, recipe.patience), bar]
        if find_spec("tensorboard"):
            folder = str(writer.run.tensorboard)
            callbacks.append(keras.callbacks.TensorBoard(folder, write_graph=False))

    done = len(history)
    try:
        for frozen, start, end in (
            (True, 0, min(recipe.freeze, epochs)),
            (False, recipe.freeze, epochs),
        ):
            if max(start, done) >= end or schedule.progress >= 1:
                continue
            with strategy.scope():
                if recipe.freeze:
                    model.freeze_backbone(frozen)
                for index, block in model.blocks().items():
                    if index < recipe.frozen_layers:
                        block.trainable = False
                optimizer = make_optimizer(
                    model,
                    recipe.optimizer,
                    recipe.weight_decay,
                    recipe.output_boost,
                    recipe.momentum,
                    recipe.class_boost,
                )
                model.compile(optimizer, YOLOLoss(**recipe.loss))
                if checkpoint and done > start:
                    checkpoint.restore_optimizer(model)
            model.fit(
                pipeline, initial_epoch=max(start, done), epochs=end, callbacks=callbacks, verbose=0
            )
            if model.stop_training:
                break
    except tf.errors.OpError as error:
        raise _explained(error, recipe) from error
    finally:
        bar.close()


def _explained(error: tf.errors.OpError, recipe: Recipe) -> Exception:
    """What went wrong inside the graph, if it is something that the user can put right."""
    if ours := re.search(r"InputError: (.*)", error.message):
        return InputError(ours[1])
    if "No space left" in error.message:
        return OSError(error.message.splitlines()[0])
    if isinstance(error, tf.errors.ResourceExhaustedError):
        return InputError(
            f"A batch of {recipe.batch_size} does not fit in memory. Lower --batch-size."
        )
    return error
