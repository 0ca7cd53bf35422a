"""Which of a folder's files we wrote, and nobody has changed since."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

LEDGER_FILE = ".keras-yolov3"
"""A line of JSON for each file: its path in the folder, and its SHA-256."""


class Ledger:
    """A file is entered before it replaces the last one, so a kill leaves neither unaccounted."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / LEDGER_FILE
        self.changed = False
        self._digests: dict[str, set[str]] = defaultdict(set)
        self._unsaved: list[tuple[str, str]] = []
        self._hashed: dict[tuple, str] = {}
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else []:
            with suppress(ValueError, TypeError):  # a line that a kill or a full disk cut short
                name, digest = json.loads(line)
                self._digests[name].add(digest)

    def lists(self, path: Path) -> bool:
        return path.is_relative_to(self.folder) and self._name(path) in self._digests

    def vouches_for(self, path: Path) -> bool:
        if not self.lists(path):
            return False
        if (seen := version(path)) not in self._hashed:
            self._hashed[seen] = sha256(path)
        return self._hashed[seen] in self._digests[self._name(path)]

    def enter(self, path: Path, digest: str) -> None:
        self._digests[self._name(path)].add(digest)
        self._unsaved.append((self._name(path), digest))

    def save(self) -> None:
        """Append what was entered."""
        if self._unsaved:
            self.changed = True
            with self.path.open("a") as file:
                file.write("\n" + _lines(self._unsaved))
            self._unsaved.clear()

    def forget_all_but(self, path: Path, digest: str) -> None:
        self._digests[self._name(path)] = {digest}

    def compact(self, draft: Path) -> None:
        """Write the ledger anew, by way of `draft`, without what has been replaced or deleted."""
        entries = [
            (name, digest)
            for name, digests in sorted(self._digests.items())
            if (self.folder / name).exists()
            for digest in sorted(digests)
        ]
        if entries:
            draft.write_text(_lines(entries))
            draft.replace(self.path)
        else:
            self.path.unlink(missing_ok=True)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def version(path: Path) -> tuple:
    """What changes when a file is edited or replaced."""
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns


def _lines(entries: list[tuple[str, str]]) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)
