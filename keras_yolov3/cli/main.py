"""YOLOv3 for Keras 3: train on labelled photos, and ship to TF Serving or a phone."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from keras_yolov3 import __version__
from keras_yolov3.acceleration.hardware import prefer_onednn
from keras_yolov3.cli import (
    anchors,
    compress,
    demo,
    detect,
    evaluate,
    export,
    inspect,
    records,
    train,
)
from keras_yolov3.cli.console import console
from keras_yolov3.errors import InputError, missing_package, without_secrets

COMMANDS = demo, inspect, anchors, train, compress, evaluate, detect, export, records


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser("keras-yolov3", description=__doc__)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument(
            "--verbose", action="store_true", help="show libraries' logs and tracebacks"
        )
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    prefer_onednn()
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whatever keras.json says: exports need it
    with console(args.verbose), _stopped_gently():
        try:
            args.run(args)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `keras-yolov3 detect ... | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except KeyboardInterrupt as stop:
            print("Interrupted.", file=sys.stderr)
            return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
        except (InputError, OSError, ModuleNotFoundError) as error:
            if args.verbose:
                raise
            print(f"error: {without_secrets(_message(error))}", file=sys.stderr)
            return 2
    return 0


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def _stopped_gently() -> Iterator[None]:
    """Have SIGTERM unwind the command as Ctrl-C does, so that it removes its drafts."""

    def stop(*_: object) -> None:
        raise _Terminated

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _message(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        return missing_package(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)
