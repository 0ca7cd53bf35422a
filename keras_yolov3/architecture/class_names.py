"""Matching classes by name, so that their order never matters."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_DARKNET_SPELLINGS = {
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "tvmonitor": "tv",
    "TV": "tv",
}


def spelling_key(name: str) -> str:
    """What is left of a name without the case, spaces and underscores that cannot matter.

    They do in `A` and `a`, in `bB` and `bb`, and in `1_1` and `11`.
    """
    name = re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip()
    if len(name) > 2:
        name = re.sub(r"[^\W\d_]{2,}", lambda word: word[0].casefold(), name)
    return re.sub(r"(?<!\d) | (?!\d)", "", name)


def find_classes(names: Sequence[str], among: Sequence[str]) -> list[int | None]:
    """For each name, the index of the same class in `among`, or None.

    The exact spelling wins, then `spelling_key`, then Darknet's names for the COCO classes.
    """
    found: list[int | None] = [None] * len(names)
    for key in (str, spelling_key, _coco_key):
        taken = set(found)
        free = {key(name): i for i, name in reversed(list(enumerate(among))) if i not in taken}
        found = [free.get(key(n)) if i is None else i for n, i in zip(names, found, strict=True)]
    return found


def told_apart(names: Mapping[int, str]) -> dict[int, str]:
    """Numbered names, in which one that is used again has its number after it."""
    first = {name: number for number, name in sorted(names.items(), reverse=True)}
    return {n: name if first[name] == n else f"{name} ({n})" for n, name in names.items()}


def label_lines(names: Sequence[str]) -> bytes:
    """Class names as the text file that other tools expect: one a line."""
    return "".join(" ".join(name.splitlines()) + "\n" for name in names).encode()


def _coco_key(name: str) -> str:
    key = spelling_key(name)
    return _DARKNET_SPELLINGS.get(key, key)
