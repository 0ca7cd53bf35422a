"""`Output`: the one way in which a command writes, replaces or removes a file."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from keras_yolov3.errors import InputError
from keras_yolov3.files.ledger import LEDGER_FILE, Ledger, sha256, version
from keras_yolov3.files.locking import DRAFTS_PREFIX, claim


class Output:
    """A folder that a command writes into. It is locked inside a `with` block.

    Results are drafted under a hidden name, and appear whole or not at all. A file that is in the
    way is replaced only if `overwrite` is set, we wrote it, it is unchanged, and it is no input.

    Args:
        inputs: The files that the command reads.
        is_signed: Whether a file says inside itself that it is ours. Such files need no ledger.
        only: The one name that will be written, if other commands may share the folder.
    """

    def __init__(
        self,
        folder: Path,
        overwrite: bool,
        inputs: Iterable[str | os.PathLike[str] | None] = (),
        is_signed: Callable[[Path], bool] = lambda _: False,
        only: str = "",
    ) -> None:
        self.folder, self.overwrite = folder, overwrite
        self._is_signed, self._only = is_signed, only
        self._inputs = {_identity(Path(path)) for path in inputs if path and Path(path).is_file()}
        self._written: dict[Path, tuple] = {}
        self._stages = itertools.count()

    def __enter__(self) -> Self:
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file. Expected a folder to write into.")
        with ExitStack() as stack, _blamed_on(self.folder / self._only):
            self._drafts = stack.enter_context(claim(self.folder, self._only))
            self.ledger = Ledger(self.folder)
            self._release = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._release, suppress(OSError):  # the ledger is sound as it is, only longer
            if self.ledger.changed:
                self.ledger.compact(self._drafts / LEDGER_FILE)

    def is_ours(self, path: Path) -> bool:
        if path.is_symlink() or not path.is_file():
            return False
        return self._is_fresh(path) or self.ledger.vouches_for(path) or self._is_signed(path)

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse now, before any work, what could not be replaced later."""
        for path in filter(os.path.lexists, paths):
            if path.is_file() and _identity(path) in self._inputs:
                raise InputError(f"{path} is one of the inputs. Write elsewhere.")
            if not self.is_ours(path):
                raise InputError(
                    f"{path} is in the way. This package did not write it, or it has been changed "
                    "since, so it is never replaced. Move it, or write elsewhere."
                )
            if not (self.overwrite or self._is_fresh(path)):
                raise InputError(f"{path} already exists. Pass --overwrite to replace it.")

    @contextmanager
    def file(self, path: Path, extends: bool = False) -> Iterator[Path]:
        """Yield a place to build a file or a new folder, which becomes `path` on success.

        A file that `extends` the old one loses nothing of it, and so needs no `overwrite`.
        """
        if extends and self.is_ours(path):
            self._written[path] = version(path)
        with _blamed_on(path), self._stage() as stage:
            yield stage / path.name
            self._publish({path: stage / path.name})

    @contextmanager
    def files(self, order: Iterable[Path] = ()) -> Iterator[Path]:
        """Yield a folder to fill. Its files appear once all exist, in `order` if that is given."""
        with _blamed_on(self.folder), self._stage() as stage:
            yield stage
            drafts = sorted(path for path in stage.rglob("*") if path.is_file())
            places = {self.folder / draft.relative_to(stage): draft for draft in drafts}
            self._publish({path: places[path] for path in (*order, *places) if path in places})

    def remove(self, paths: Iterable[Path]) -> None:
        """Delete those of the files that are ours."""
        for path in filter(self.is_ours, paths):
            self.check([path])
            path.unlink()

    def adopt(self, paths: Iterable[Path]) -> None:
        """Count as ours these files, which a library wrote for us, or which predate the ledger."""
        for path in paths:
            self.ledger.enter(path, sha256(path))

    def _publish(self, drafts: dict[Path, Path]) -> None:
        self.check(drafts)
        digests = {}
        for path, draft in drafts.items():
            if draft.is_file():
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
                if not self._is_signed(draft):
                    digests[path] = sha256(draft)
                    self.ledger.enter(path, digests[path])
        self.ledger.save()
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
            self._written[path] = version(path)
        for path, digest in digests.items():
            self.ledger.forget_all_but(path, digest)

    def _is_fresh(self, path: Path) -> bool:
        """Whether this command wrote the file as it is now."""
        return self._written.get(path) == version(path)

    @contextmanager
    def _stage(self) -> Iterator[Path]:
        stage = self._drafts / str(next(self._stages))
        stage.mkdir()
        try:
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def megabytes(path: Path) -> float:
    """Of a file, or of all in a folder."""
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6


def _identity(path: Path) -> tuple[int, int]:
    """The same for every link to a file, and every spelling of its path."""
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def _blamed_on(result: Path) -> Iterator[None]:
    """Report a failure to write a draft as a failure to write the result."""
    try:
        yield
    except OSError as error:
        if error.errno and (not error.filename or DRAFTS_PREFIX in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(result)) from error
        raise
