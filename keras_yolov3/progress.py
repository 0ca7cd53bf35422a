"""Progress bars with the time remaining, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, title: str, **options: Any) -> tqdm:
    """A bar that stays away for quick jobs, and is sparing when it goes to a log file."""
    pause = 0.2 if sys.stderr.isatty() else 30
    return tqdm(items, title, leave=False, delay=max(pause, 1), mininterval=pause, **options)
