"""What the name of a file or a folder says."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

SPLITS = ("train", "val", "test")

_SPLIT_WORDS = {
    **dict.fromkeys(["train", "training", "trainval", "trainset"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "valset"], "val"),
    **dict.fromkeys(["test", "testing", "testset"], "test"),
}
_IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "photos", "pictures"}
_LABEL_WORDS = {"label", "labels", "annotation", "annotations", "ann", "instances", "xml", "xmls"}
_COMMON_WORDS = _IMAGE_WORDS | _LABEL_WORDS | {"data", "dataset", "obj", "set", "split"}


def name_key(name: str) -> str:
    """A file's name without what differs between systems: letter case and Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def split_word(name: str) -> str | None:
    """The split that a name speaks of, as `instances_val2017` and even `blood test` do."""
    return next((_SPLIT_WORDS[word] for word in _words(name) if word in _SPLIT_WORDS), None)


def is_plain_split(name: str) -> bool:
    """Whether a name can mean nothing but a split, as with `val2017` and `test_images`."""
    others = (word for word in _words(name) if word not in _SPLIT_WORDS and not word.isdecimal())
    return bool(split_word(name)) and _COMMON_WORDS.issuperset(others)


def is_bare_split(name: str) -> bool:
    """Whether a name is a split's and at most a year. `test_data` may be anybody's folder."""
    return name.lower().rstrip("0123456789") in _SPLIT_WORDS


def is_trainval(name: str) -> bool:
    return "trainval" in "".join(_words(name))


def is_for_images(name: str) -> bool:
    return not _IMAGE_WORDS.isdisjoint(_words(name))


def is_part_of_dataset(name: str) -> bool:
    """Whether a folder of this name, such as `labels` or `valid`, belongs to the one above it."""
    return name.lower() in _LABEL_WORDS | {"images", "jpegimages"} or is_bare_split(name)


def telling(names: Iterable[str]) -> tuple[str, ...]:
    """Folder names without what tells labels from photos: `val2017` is as `labels/valid`."""
    return tuple(filter(None, map(_told, names)))


@lru_cache(maxsize=4096)
def _told(name: str) -> str:
    if is_plain_split(name):
        return str(split_word(name))
    return " ".join(_SPLIT_WORDS.get(w, w) for w in _words(name) if w not in _COMMON_WORDS)


def _words(name: str) -> list[str]:
    """In lower case. `ValImages` is two."""
    return re.findall(r"[^\W\d_]+|\d+", name_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))
