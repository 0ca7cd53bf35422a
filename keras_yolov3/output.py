"""Writing results so that they appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from keras_yolov3.errors import InputError

STAGING_PREFIX = ".partial-"


def check_vacant(path: Path, overwrite: bool) -> None:
    """Refuse to replace a file, or to write into a folder that holds any, unless asked to."""
    if not overwrite and (any(path.iterdir()) if path.is_dir() else path.exists()):
        raise InputError(f"{path} already exists. Pass --overwrite to replace it.")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a hidden place to build a file or a new folder, and rename it to `path` on success."""
    with _stage(path.parent, path) as stage:
        draft = stage / path.name
        yield draft
        if draft.is_file():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def staged_files(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a hidden folder to fill, and move its files into `folder` once all are written.

    Other files in `folder` are left alone.
    """
    with _stage(folder, folder) as stage:
        yield stage
        drafts = sorted(stage.iterdir())
        for draft in drafts:
            check_vacant(folder / draft.name, overwrite)
        for draft in drafts:
            draft.replace(folder / draft.name)


@contextmanager
def _stage(folder: Path, result: Path) -> Iterator[Path]:
    """A temporary folder in `folder`. A failure to write in it is reported as the result's."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as stage:
            yield Path(stage)
    except OSError as error:
        if error.errno and (not error.filename or STAGING_PREFIX in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(result)) from error
        raise
