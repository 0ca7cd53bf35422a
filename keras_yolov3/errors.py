"""The one error that users are meant to read, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file or value cannot be used. The message says what was expected, what came and where."""


def suggestion(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them if none is near."""
    choices = list(choices)
    if near := get_close_matches(str(word), choices, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from {', '.join(choices)}."


def check_choice(what: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not one of the choices."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"Unknown {what} {value!r}. {suggestion(value, choices)}")


def check_format_version(what: object, found: object, supported: int) -> None:
    """Refuse stored data that a later release wrote."""
    if not isinstance(found, int) or found > supported:
        raise InputError(
            f"{what} has format version {found}, but this release reads up to {supported}. "
            "Upgrade keras-yolov3."
        )
