"""The one error that users are meant to read, and the wording that its messages share."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TypeVar

import msgspec

Settings = TypeVar("Settings", bound=msgspec.Struct)

_URL = re.compile(r"(\b[a-z]{2,}:[/\\]+)((?:.*@)?\S*)", re.IGNORECASE)
"""As typed, or as a path has made it. A password may have spaces."""
_PACKAGES = {
    "cv2": "opencv-python-headless",
    "google": "protobuf",
    "keras": "tensorflow",
    "PIL": "pillow",
    "yaml": "pyyaml",
}


class InputError(ValueError):
    """A file or value cannot be used. The message says what was expected, what came and where.

    Example:
        >>> try:
        ...     yolo.load_dataset("nowhere")
        ... except yolo.InputError as error:
        ...     message = str(error)
    """


def suggestion(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them if none is near."""
    choices = list(choices)
    if near := get_close_matches(str(word), choices, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from {', '.join(choices)}."


def listed(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def without_secrets(text: str) -> str:
    """With each URL cut down to its scheme, its host, and its path as far as any parameter."""

    def shown(url: re.Match[str]) -> str:
        login, _, rest = url[2].rpartition("@")
        is_clear = not re.search(r"[/?#]", login)  # or the @ may be in a password further on
        return url[1] + (re.sub(r"[?#;].*|[^/?#;]*=.*", "", rest) if is_clear else "…")

    return _URL.sub(shown, text)


def refuse(reason: str, **options: object) -> None:
    """Refuse those of the options that were given, since they would be ignored."""
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{' and '.join(given)} cannot be used here: {reason}.")


def missing_package(error: ModuleNotFoundError) -> str:
    """What to install, for an install that has left some of the dependencies out."""
    module = (error.name or "").partition(".")[0]
    package = _PACKAGES.get(module, module.replace("_", "-"))
    return f"This needs {package}, which is not installed. Run: pip install {package}"


def check_choice(what: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not one of the choices."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"Unknown {what} {value!r}. {suggestion(value, choices)}")


def checked(settings: object, kind: type[Settings]) -> Settings:
    """A struct's limits hold only where msgspec builds it."""
    try:
        return msgspec.convert(msgspec.to_builtins(settings, enc_hook=float), kind)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{kind.__name__}: {str(error).replace('$.', '')}") from None


def check_format_version(what: object, found: object, supported: int) -> None:
    """Refuse stored data that a later release wrote."""
    if not isinstance(found, int) or found > supported:
        raise InputError(
            f"{what} has format version {found}, but this release reads up to {supported}. "
            "Upgrade keras-yolov3."
        )
