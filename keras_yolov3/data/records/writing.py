"""Packing a dataset into shards. Images go in as they are, without being encoded again."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from keras_yolov3.data.dataset import Dataset, Sample
from keras_yolov3.data.records import example, storage
from keras_yolov3.errors import InputError
from keras_yolov3.output import check_vacant, staged_files
from keras_yolov3.progress import progress

SHARD_BYTES = 128 * 2**20

_SHARD = re.compile(r"(train|val|test)-\d{5}-of-\d{5}\.tfrecord")


def write_records(
    dataset: Dataset,
    out: str | os.PathLike[str],
    *,
    shard_bytes: int = SHARD_BYTES,
    overwrite: bool = False,
) -> list[str]:
    """Write shards such as `train-00000-of-00004.tfrecord` to a folder or a bucket's URL.

    Returns their names. `overwrite` also removes the shards of an earlier run.
    """
    shards = dict(_shards(dataset, shard_bytes))

    def write(folder: object) -> None:
        for name, samples in progress(shards.items(), "Writing shards"):
            with storage.opened(f"{folder}/{name}", "wb") as file:
                for at, sample in enumerate(samples):
                    storage.write_record(file, _record(sample, dataset.class_names, first=at == 0))

    if storage.is_url(out):
        # A bucket cannot rename, but shows an object only once it is whole, and the reader
        # notices a missing shard.
        url = str(out).rstrip("/")
        with storage.bucket(url) as gfile:
            gfile.makedirs(url)
            if (old := gfile.listdir(url)) and not overwrite:
                raise InputError(f"{url} already holds files. Pass --overwrite to replace them.")
            for name in filter(_SHARD.fullmatch, old):
                gfile.remove(f"{url}/{name}")
            write(url)
    else:
        check_vacant(Path(out), overwrite)
        with staged_files(Path(out), overwrite) as stage:
            write(stage)
        for path in Path(out).iterdir():
            if _SHARD.fullmatch(path.name) and path.name not in shards:
                path.unlink()
    return list(shards)


def _shards(dataset: Dataset, shard_bytes: int) -> Iterator[tuple[str, Sequence[Sample]]]:
    for name, split in dataset.splits.items():
        count = min(sum(sample.length for sample in split) // shard_bytes + 1, len(split))
        for at in range(count):
            samples = split.samples[at * len(split) // count : (at + 1) * len(split) // count]
            yield f"{name}-{at:05}-of-{count:05}.tfrecord", samples


def _record(sample: Sample, class_names: Sequence[str], first: bool) -> bytes:
    fractions = sample.boxes / np.array(sample.size[::-1] * 2)
    return example.encode(
        {
            example.VERSION: [example.FORMAT_VERSION],
            example.CLASS_NAMES: [name.encode() for name in class_names] if first else [],
            example.IMAGE: [sample.image.read_bytes()],
            example.NAME: [os.fsencode(sample.name)],
            "image/source_id": [os.fsencode(sample.name)],
            example.HEIGHT: [sample.size[0]],
            example.WIDTH: [sample.size[1]],
            **dict(zip(example.CORNERS, fractions.T.tolist(), strict=True)),
            example.TEXT: [class_names[label].encode() for label in sample.labels],
            example.LABEL: (sample.labels + 1).tolist(),
            example.CROWD: sample.crowd.astype(int).tolist(),
            example.DIFFICULT: sample.difficult.astype(int).tolist(),
            example.AREA: [] if sample.areas is None else sample.areas.tolist(),
        }
    )
