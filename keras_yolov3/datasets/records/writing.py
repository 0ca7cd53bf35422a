"""Packing a dataset into shards. Images go in as they are, without being encoded again."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from keras_yolov3.datasets.dataset import Dataset, Sample
from keras_yolov3.datasets.load import check_outside
from keras_yolov3.datasets.records import example, storage
from keras_yolov3.errors import InputError
from keras_yolov3.files.locking import DRAFTS_PREFIX
from keras_yolov3.files.output import Output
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

    Returns their names. `overwrite` also removes our earlier shards, once the new ones exist.
    """
    check_outside(out, dataset)
    shards = dict(_shards(dataset, shard_bytes))

    def write(prefix: str) -> None:
        for name, samples in progress(shards.items(), "Writing shards"):
            with storage.opened(prefix + name, "wb") as file:
                for at, sample in enumerate(samples):
                    storage.write_record(file, _record(sample, dataset.class_names, first=at == 0))

    if storage.is_url(out):
        _into_bucket(str(out).rstrip("/"), list(shards), write, overwrite)
        return list(shards)
    with Output(Path(out), overwrite, _shards_read(dataset), _is_our_shard) as output:
        old = [path for path in output.folder.iterdir() if _SHARD.fullmatch(path.name)]
        output.check(old)
        with output.files() as stage:
            write(f"{stage}/")
        output.remove(path for path in old if path.name not in shards)
    return list(shards)


def _into_bucket(url: str, names: list[str], write: Callable[[str], None], overwrite: bool) -> None:
    """As `Output` does on a disk, but a bucket has no locks."""
    with storage.bucket(url) as gfile:
        gfile.makedirs(url)
        old = {f"{url}/{name}" for name in filter(_SHARD.fullmatch, gfile.listdir(url))}
        if foreign := [shard for shard in sorted(old) if not _is_our_shard(shard)]:
            raise InputError(f"{foreign[0]} is in the way, and this package did not write it.")
        if old and not overwrite:
            raise InputError(f"{url} already holds shards. Pass --overwrite to replace them.")
        try:
            write(f"{url}/{DRAFTS_PREFIX}")
            for name in names:
                gfile.rename(f"{url}/{DRAFTS_PREFIX}{name}", f"{url}/{name}", overwrite=True)
        finally:
            for name in gfile.listdir(url):
                if re.fullmatch(re.escape(DRAFTS_PREFIX) + _SHARD.pattern, name):
                    gfile.remove(f"{url}/{name}")
        for stale in old - {f"{url}/{name}" for name in names}:
            gfile.remove(stale)


def _is_our_shard(shard: Path | str) -> bool:
    with suppress(InputError, DecodeError, StopIteration):
        _, record = next(storage.read_records(str(shard)))
        return bool(example.decode(record, {example.VERSION: int})[example.VERSION])
    return False


def _shards_read(dataset: Dataset) -> set[str]:
    images = (sample.image for split in dataset.splits.values() for sample in split)
    return {image.shard for image in images if isinstance(image, storage.RecordImage)}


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
