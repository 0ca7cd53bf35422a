"""A locked, hidden folder for one command's drafts, and the removal of killed commands' ones."""

import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from keras_yolov3.errors import InputError

DRAFTS_PREFIX = ".partial-keras-yolov3-"
_DRAFTS = re.compile(re.escape(DRAFTS_PREFIX) + r"[0-9a-f]{8}")
_PATIENCE = 0.3
"""Seconds to wait for a lock, which another command may hold just to sweep."""


@contextmanager
def claim(folder: Path, name: str = "") -> Iterator[Path]:
    """Lock a folder, or just one name in it, and yield a place for drafts on the same disk.

    Folders that were made for this are removed again if nothing was put in them.
    """
    import filelock  # here, so that a small device that writes nothing can do without it

    made = [path for path in (folder, *folder.parents) if not path.exists()]
    drafts = folder / f"{DRAFTS_PREFIX}{zlib.crc32(name.encode(errors='replace')):08x}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _sweep(folder)
        with _locked(drafts, _PATIENCE):
            drafts.mkdir(exist_ok=True)  # Windows would pass on `tempfile`'s owner-only rights
            yield drafts
    except filelock.Timeout:
        raise InputError(
            f"Another command is writing {folder / name}. Wait for it, or write elsewhere."
        ) from None
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()


def _sweep(folder: Path) -> None:
    """The system frees a lock when its owner dies, so drafts that can be locked are abandoned."""
    for path in list(folder.glob(f"{DRAFTS_PREFIX}*")):
        drafts = path.with_name(path.name.removesuffix(".lock"))
        if _DRAFTS.fullmatch(drafts.name) and not drafts.is_file():
            with suppress(OSError), _locked(drafts):  # a timeout is an `OSError` too
                pass


@contextmanager
def _locked(drafts: Path, seconds: float = 0) -> Iterator[None]:
    """Hold the lock of a folder of drafts, and leave neither behind."""
    import filelock

    lock = drafts.with_name(f"{drafts.name}.lock")
    with filelock.FileLock(lock, timeout=seconds):
        try:
            yield
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
            with suppress(OSError):  # Windows refuses, and there the library removes it
                lock.unlink()
