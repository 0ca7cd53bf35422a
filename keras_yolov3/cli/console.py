"""What reaches the terminal: our messages, and not the chatter of the libraries underneath."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr

_STDERR = 2


@contextmanager
def console(verbose: bool) -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with ExitStack() as stack:
        if not verbose:
            stack.enter_context(_without_library_logs())
        ours, handler = logging.getLogger("keras_yolov3"), _AboveProgressBars()
        ours.setLevel(logging.INFO)
        ours.addHandler(handler)
        ours.propagate = False
        stack.callback(ours.removeHandler, handler)
        stack.callback(setattr, ours, "propagate", True)
        yield


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(record.getMessage(), sys.stderr)


@contextmanager
def _without_library_logs() -> Iterator[None]:
    """TensorFlow, LiteRT and FFmpeg write to the descriptor itself, and no setting stops it all.

    So Python's standard error moves to a copy, and the descriptor is pointed at nothing.
    """
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        for name in "tensorflow", "absl", "matplotlib":
            stack.callback(setattr, logging.getLogger(name), "disabled", False)
            logging.getLogger(name).disabled = True
        if sys.stderr is sys.__stderr__:
            copy = stack.enter_context(
                os.fdopen(os.dup(_STDERR), "w", 1, errors="backslashreplace")
            )
            stack.enter_context(redirect_stderr(copy))
            stack.callback(os.dup2, copy.fileno(), _STDERR)
            os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
        yield
