"""Photos as upright RGB pixels, on the host. Training, evaluation and detection all read here."""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from keras_yolov3.errors import InputError
from keras_yolov3.files.deep_grey import to_eight_bits
from keras_yolov3.files.jpeg import check_jpeg, decode_jpeg
from keras_yolov3.geometry.resize import FILL, Placement, ResizeMode, Size

Photo = str | os.PathLike[str] | bytes | np.ndarray | Image.Image
"""A path, an encoded file's bytes, a PIL image, or an array: uint8 RGB, or grey of any depth."""

SUFFIXES = frozenset({
    ".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".bmp", ".webp", ".gif", ".tif", ".tiff",
    ".avif", ".heic", ".heif", ".hif",
})  # fmt: skip
MAX_PIXELS = 150_000_000

JPEG_REDUCTIONS = (4, 8)
"""A large JPEG is decoded at this reduced scale. The factor must divide both sides, so that no
pixel shifts."""
JPEG_HEADROOM = 1.5
"""And it must leave this much more than the input needs: with none, the blur costs 0.007 AP."""

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "AVIF")
_HEIF_BRANDS = re.compile(rb"....ftyp(he[iv][cxms]|mif1|msf1)", re.DOTALL)


def photo_size(photo: Photo) -> Size:
    """The upright height and width, from the header alone."""
    if isinstance(photo, np.ndarray):
        return photo.shape[0], photo.shape[1]
    with _opened(photo) as image:
        return _upright_size(image)


def photo_orientation(photo: Path | bytes) -> int:
    """How the stored pixels are to be turned, as EXIF numbers it."""
    with _opened(photo) as image:
        return _orientation(image)


def read_photo(photo: Photo) -> np.ndarray:
    """The whole photo: `[height, width, 3]` uint8, upright."""
    if isinstance(photo, np.ndarray):
        return _checked_array(photo)
    with _opened(photo) as image:
        return _upright_pixels(photo, image)


def check_photo(photo: Path | bytes) -> str | None:
    """Decode a file to its end as cheaply as can be, and raise `InputError` if that fails.

    Returns what there is to doubt about a file that does decode.
    """
    with _opened(photo) as image:
        if _is_plain_jpeg(image):
            return check_jpeg(_encoded(photo))
        _upright_pixels(photo, image, max(JPEG_REDUCTIONS))
    return None


def read_resized(photo: Photo, size: Size, mode: ResizeMode) -> tuple[np.ndarray, Placement]:
    """The photo resized to its place in an input of `size`, without the margins."""
    pixels, placement = _read_enough(photo, size, mode)
    return cv2.resize(pixels, placement.inner[::-1], interpolation=cv2.INTER_LINEAR), placement


def read_input(photo: Photo, size: Size, mode: ResizeMode) -> tuple[np.ndarray, Placement]:
    """The photo as the network takes it: `[*size, 3]` uint8."""
    pixels, placement = _read_enough(photo, size, mode)
    return as_input(pixels, placement), placement


def as_input(pixels: np.ndarray, placement: Placement) -> np.ndarray:
    """Resize pixels straight into their place on a grey input."""
    (top, left), (height, width) = placement.corner, placement.inner
    canvas = np.full((*placement.outer, 3), FILL, np.uint8)
    place = canvas[top : top + height, left : left + width]
    cv2.resize(pixels, (width, height), place, interpolation=cv2.INTER_LINEAR)
    return canvas


def _read_enough(photo: Photo, size: Size, mode: ResizeMode) -> tuple[np.ndarray, Placement]:
    """The photo, at a reduced scale if an input of `size` needs no more, and its place there."""
    if isinstance(photo, np.ndarray | Image.Image):
        pixels = read_photo(photo)
        return pixels, Placement.of(photo_size(pixels), size, mode)
    with _opened(photo) as image:
        placement = Placement.of(_upright_size(image), size, mode)
        return _upright_pixels(photo, image, _jpeg_reduction(placement)), placement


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
        with _open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(
            f"{name} is not a JPEG, PNG, BMP, GIF, WebP, TIFF, AVIF or HEIC image."
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {reason}.") from error


def _open(file: Path | io.BytesIO) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        with (
            io.BytesIO(file.getvalue()) if isinstance(file, io.BytesIO) else file.open("rb") as raw
        ):
            if not _HEIF_BRANDS.match(raw.read(12)):
                raise
    import pillow_heif  # here, so that a small device that meets no HEIC can do without it

    pillow_heif.register_heif_opener()
    return Image.open(file, formats=["HEIF"])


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
    orientation = _orientation(image)
    if photo is not image and _is_plain_jpeg(image):
        pixels = decode_jpeg(_encoded(photo), reduction)
    elif image.mode.startswith(("I", "F")):  # deep grey, which `convert` would clip
        pixels = _checked_array(np.asarray(image))
    else:
        if reduction > 1:
            image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
        pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    if orientation not in _TURNS:
        return pixels
    return np.asarray(Image.fromarray(pixels).transpose(_TURNS[orientation]))


def _is_plain_jpeg(image: Image.Image) -> bool:
    return image.format in ("JPEG", "MPO") and image.mode != "CMYK"


def _encoded(file: Any) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()


def _checked_array(pixels: np.ndarray) -> np.ndarray:
    channels = pixels.shape[2:]
    is_deep = pixels.dtype.kind in "uif" and pixels.itemsize > 1
    if is_deep and pixels.ndim > 1 and channels in [(), (1,)] and pixels.size:
        pixels = to_eight_bits(pixels.reshape(pixels.shape[:2]))
    if (
        pixels.dtype != np.uint8
        or pixels.ndim < 2
        or channels not in [(), (1,), (3,), (4,)]
        or not pixels.size
    ):
        raise InputError(
            f"Expected a uint8 RGB array of shape [height, width, 3], or a greyscale one, "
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
