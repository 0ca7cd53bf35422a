"""A user's own `tf.data.Dataset`, brought to batches of the model's size, or to a split."""

import itertools
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import tensorflow as tf

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.datasets.dataset import Sample, Split
from keras_yolov3.errors import InputError
from keras_yolov3.files.images import encode_photo, read_photo
from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.pipeline.batches import Arrays, assemble
from keras_yolov3.pipeline.elements import BoxFormat, as_written, checked, single_images
from keras_yolov3.pipeline.examples import PADDING, Example, resized

ARRAY_TYPES = tf.uint8, tf.float32, tf.int32

_SHUFFLED_IMAGES = 256


def stream_batches(
    data: tf.data.Dataset,
    box_format: BoxFormat | None,
    spec: Spec,
    batch_size: int,
    augmentation: Augmentation | None,
    seed: int,
) -> tf.data.Dataset:
    """Batches of `Arrays`, which are shuffled if they are augmented."""

    def fit(*element: np.ndarray) -> tuple[np.ndarray, ...]:
        example = resized(*checked(element, len(spec.class_names)), spec.size, spec.resize)
        return *example, np.array(example.pixels.shape, np.int32)

    @as_written
    def fit_in_graph(*element: tf.Tensor) -> tuple[tf.Tensor, ...]:
        arrays = tf.numpy_function(fit, element, [*ARRAY_TYPES, tf.int32])
        return tuple(map(tf.ensure_shape, arrays, ([None, None, 3], [None, 4], [None], [3])))

    def stack(seed: np.ndarray, *padded: np.ndarray) -> Arrays:
        examples = [
            Example(pixels[:height, :width], boxes[labels != PADDING], labels[labels != PADDING])
            for pixels, boxes, labels, (height, width, _) in zip(*padded, strict=True)
        ]
        if augmentation is not None:  # batch norm learns badly from a short last batch
            examples = list(itertools.islice(itertools.cycle(examples), batch_size))
        return assemble(examples, spec.size, augmentation, np.abs(seed))

    @as_written
    def stack_in_graph(seed: tf.Tensor, batch: tuple[tf.Tensor, ...]) -> list[tf.Tensor]:
        return tf.numpy_function(stack, [seed, *batch], ARRAY_TYPES)

    data = single_images(data, box_format).map(fit_in_graph, tf.data.AUTOTUNE)
    if augmentation is not None:
        data = data.shuffle(_SHUFFLED_IMAGES, seed)
    data = data.padded_batch(batch_size, padding_values=(np.uint8(0), 0.0, PADDING, 0))
    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    return tf.data.Dataset.zip(seeds, data).map(stack_in_graph, tf.data.AUTOTUNE)


def stream_split(
    data: tf.data.Dataset,
    box_format: BoxFormat | None,
    class_names: Sequence[str],
    most: int | None = None,
) -> Split:
    """The elements, or the first `most`, as a `val` split. The pixels wait in a temporary file."""
    if not isinstance(data, tf.data.Dataset):
        raise InputError(f"Expected a dataset, a split or a tf.data.Dataset, got {data!r}.")
    if most is None and data.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise InputError("This dataset repeats for ever, so it cannot be scored. `take` a part.")
    file, lock, samples = tempfile.TemporaryFile(), threading.Lock(), []  # noqa: SIM115
    elements = single_images(data, box_format).as_numpy_iterator()
    for number, element in enumerate(itertools.islice(elements, most)):
        pixels, boxes, labels = checked(element, len(class_names))
        real = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        offset, length = file.tell(), file.write(encode_photo(read_photo(pixels), "BMP"))
        image, unmarked = _Spooled(file, lock, offset, length), np.zeros(real.sum(), bool)
        size = pixels.shape[0], pixels.shape[1]
        objects = boxes[real], labels[real], unmarked, unmarked
        samples.append(Sample(f"element {number}", image, size, *objects))
    if not samples:
        raise InputError("The dataset has no elements.")
    return Split("val", tuple(class_names), samples)


@dataclass(frozen=True)
class _Spooled:
    file: IO[bytes]
    lock: threading.Lock
    offset: int
    length: int

    def read_bytes(self) -> bytes:
        with self.lock:
            self.file.seek(self.offset)
            return self.file.read(self.length)
