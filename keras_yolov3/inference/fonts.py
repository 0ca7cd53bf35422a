"""A font that can write a class's name."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

_NO_CHARACTER = "\uffff"


@cache
def usual_font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu, which has accents, Greek and Cyrillic, from Matplotlib's folder where it is there."""
    if (matplotlib := find_spec("matplotlib")) and matplotlib.origin:
        folder = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
        return ImageFont.truetype(folder / "DejaVuSans.ttf", size)
    return ImageFont.load_default(size)  # type: ignore[return-value]


def legible(name: str, label: int, size: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """The name with a font that has all its letters, or else the class's number."""
    name = " ".join(name.split())
    font = font_for(name, size)
    return (name, font) if font else (str(label), usual_font(size))


def font_for(text: str, size: int) -> ImageFont.FreeTypeFont | None:
    return font_with(frozenset(letter for letter in text if not letter.isascii()), size)


@lru_cache(maxsize=4096)
def font_with(letters: frozenset[str], size: int) -> ImageFont.FreeTypeFont | None:
    for font in _fonts(size):
        blank = bytes(font.getmask(_NO_CHARACTER))
        if all(bytes(font.getmask(letter)) != blank for letter in letters):
            return font
    return None


def _fonts(size: int) -> Iterator[ImageFont.FreeTypeFont]:
    yield usual_font(size)
    for file in system_fonts():
        with suppress(OSError):  # a bitmap font has only its own sizes
            yield ImageFont.truetype(file, size)


@cache
def system_fonts() -> list[str]:
    """Plain faces, which have the shortest names, first. A last resort has only placeholders."""
    if not find_spec("matplotlib"):
        return []
    from matplotlib.font_manager import findSystemFonts

    files = (file for file in findSystemFonts() if "lastresort" not in file.lower())
    return sorted(files, key=lambda file: (len(Path(file).name), file))
