"""Photos as upright RGB pixels, on the host. Training, evaluation and detection all read here."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from keras_yolov3.errors import InputError
from keras_yolov3.geometry.resize import FILL, Placement, ResizeMode, Size

Photo = str | os.PathLike[str] | bytes | np.ndarray | Image.Image
"""A path, an encoded file's bytes, a uint8 RGB array or a PIL image."""

SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".gif", ".tif", ".tiff"})
MAX_PIXELS = 150_000_000

JPEG_REDUCTIONS = (4, 8)
"""A large JPEG is decoded at this reduced scale. The factor must divide both sides, so that no
pixel shifts."""
JPEG_HEADROOM = 1.5
"""And it must leave this much more than the input needs: with none, the blur costs 0.007 AP."""

_REDUCED = {1: 0, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 8: cv2.IMREAD_REDUCED_GRAYSCALE_8}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF")


def photo_size(photo: Photo) -> Size:
    """The upright height and width, from the header alone."""
    if isinstance(photo, np.ndarray):
        return photo.shape[0], photo.shape[1]
    with _opened(photo) as image:
        return _upright_size(image)


def read_photo(photo: Photo) -> np.ndarray:
    """The whole photo: `[height, width, 3]` uint8, upright."""
    if isinstance(photo, np.ndarray):
        return _checked_array(photo)
    with _opened(photo) as image:
        return _upright_pixels(photo, image)


def check_photo(photo: Path | bytes) -> None:
    """Decode a file to its end as cheaply as can be, and raise `InputError` if that fails."""
    with _opened(photo) as image:
        _upright_pixels(photo, image, max(JPEG_REDUCTIONS))


def read_resized(photo: Photo, size: Size, mode: ResizeMode) -> tuple[np.ndarray, Placement]:
    """The photo resized to its place in an input of `size`, without the margins."""
    if isinstance(photo, np.ndarray | Image.Image):
        pixels = read_photo(photo)
        placement = Placement.of(photo_size(pixels), size, mode)
    else:
        with _opened(photo) as image:
            placement = Placement.of(_upright_size(image), size, mode)
            pixels = _upright_pixels(photo, image, _jpeg_reduction(placement))
    return cv2.resize(pixels, placement.inner[::-1], interpolation=cv2.INTER_LINEAR), placement


def read_input(photo: Photo, size: Size, mode: ResizeMode) -> tuple[np.ndarray, Placement]:
    """The photo as the network takes it: `[*size, 3]` uint8."""
    pixels, placement = read_resized(photo, size, mode)
    return with_margins(pixels, placement), placement


def with_margins(pixels: np.ndarray, placement: Placement) -> np.ndarray:
    """Centre resized pixels on a grey input."""
    if placement.inner == placement.outer:
        return pixels
    (top, left), (height, width) = placement.corner, placement.inner
    canvas = np.full((*placement.outer, 3), FILL, np.uint8)
    canvas[top : top + height, left : left + width] = pixels
    return canvas


def encode_photo(pixels: np.ndarray, kind: str = "JPEG") -> bytes:
    """In memory, because Pillow does not notice a write that a full disk cuts short."""
    Image.fromarray(pixels).save(
        file := io.BytesIO(), kind, quality=92, subsampling=0, compress_level=1
    )
    return file.getvalue()


@contextmanager
def _opened(photo: Photo) -> Iterator[Image.Image]:
    """Open a photo lazily, and name it in whatever goes wrong while it is read."""
    if isinstance(photo, Image.Image):
        yield photo
        return
    if not isinstance(photo, str | os.PathLike | bytes):
        raise InputError(
            f"Expected a path, bytes, an RGB array or a PIL image, got {type(photo).__name__}."
        )
    name, file = (
        ("The image", io.BytesIO(photo)) if isinstance(photo, bytes) else (photo, Path(photo))
    )
    too_large = InputError(f"{name} is over the limit of {MAX_PIXELS:,} pixels.")
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is not a JPEG, PNG, BMP, GIF, WebP or TIFF image.") from None
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {reason}.") from error


def _orientation(image: Image.Image) -> int:
    # From the EXIF block alone, as browsers and the serving graph read it. Pillow's `getexif`
    # also heeds XMP, and decodes a whole PNG to look further. Its TIFF reader turns by itself.
    exif = Image.Exif()
    try:
        exif.load(image.info.get("exif", b""))
    except (SyntaxError, struct.error):  # a broken block does not spoil the pixels
        return 1
    return exif.get(ExifTags.Base.Orientation, 1)


def _upright_size(image: Image.Image) -> Size:
    turned = _orientation(image) in (5, 6, 7, 8)
    return (image.width, image.height) if turned else (image.height, image.width)


def _upright_pixels(photo: Photo, image: Image.Image, reduction: int = 1) -> np.ndarray:
    """Decode the `image` that was opened from `photo`. Only a JPEG heeds the reduction."""
    if photo is not image and image.format in ("JPEG", "MPO") and image.mode != "CMYK":
        return _jpeg_pixels(photo, _orientation(image), reduction)
    if reduction > 1:
        image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
    if (orientation := _orientation(image)) in _TURNS:
        image = image.transpose(_TURNS[orientation])
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip and not scale
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _jpeg_pixels(file: Any, orientation: int, reduction: int) -> np.ndarray:
    """The same pixels as Pillow's, but OpenCV decodes straight into an array, in half the time."""
    encoded = np.frombuffer(file if isinstance(file, bytes) else Path(file).read_bytes(), np.uint8)
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | _REDUCED[reduction]
    if (pixels := cv2.imdecode(encoded, flags)) is None:
        raise OSError("it is truncated or damaged")
    if orientation not in _TURNS:
        return pixels
    return np.asarray(Image.fromarray(pixels).transpose(_TURNS[orientation]))


def _checked_array(pixels: np.ndarray) -> np.ndarray:
    channels = pixels.shape[2:]
    if (
        pixels.dtype != np.uint8
        or pixels.ndim < 2
        or channels not in [(), (1,), (3,), (4,)]
        or not pixels.size
    ):
        raise InputError(
            f"Expected a uint8 RGB array of shape [height, width, 3], "
            f"got {pixels.dtype} of shape {list(pixels.shape)}."
        )
    return pixels[..., :3] if channels in [(3,), (4,)] else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _jpeg_reduction(placement: Placement) -> int:
    sides = list(zip(placement.photo, placement.inner, strict=True))
    fitting = (
        f
        for f in JPEG_REDUCTIONS
        if all(a % f == 0 and a // f >= JPEG_HEADROOM * b for a, b in sides)
    )
    return max(fitting, default=1)
