"""Decoding a JPEG quickly, and telling whether it is damaged."""

import re
from contextlib import suppress

import cv2
import numpy as np
import simplejpeg

_END = b"\xff\xd9"
_REDUCED = {1: 0, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 8: cv2.IMREAD_REDUCED_GRAYSCALE_8}
_SURPLUS = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
_LOSS = re.compile(r"premature end|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_LAST_BYTES = 4
"""A picture's own last bytes may look like padding, so this many of those are kept."""
_HARMLESS_BYTES = 64
"""Webcams leave a few bytes after a sound picture. Damage leaves any number."""


def decode_jpeg(encoded: bytes, reduction: int) -> np.ndarray:
    """The same pixels as Pillow's, as stored, but straight into an array and in half the time."""
    if reduction == 1:
        with suppress(ValueError):  # OpenCV bears with more, but also copies all that it decodes
            return simplejpeg.decode_jpeg(encoded, strict=True)
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | _REDUCED[reduction]
    pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    if pixels is None and not _complaint(encoded + _END):  # it lacks only its end marker
        pixels = cv2.imdecode(np.frombuffer(encoded + _END, np.uint8), flags)
    if pixels is None:
        raise OSError("it is truncated or damaged")
    return pixels


def check_jpeg(encoded: bytes) -> str | None:
    """Raise `OSError` if pixels are lost, and say why if they may be.

    Decoders carry on after damage, and paint the rest of the picture wrongly.
    """
    body = encoded.removesuffix(_END)
    unpadded = body[: len(body.rstrip(b"\0\xff")) + _LAST_BYTES]
    complaint = _complaint(unpadded + _END)
    if not complaint or not _complaint(encoded + _END):
        return None
    surplus = _SURPLUS.search(complaint)
    if _LOSS.search(complaint) or (surplus and int(surplus[1]) > _HARMLESS_BYTES):
        raise OSError(f"it is truncated or damaged ({complaint})")
    decode_jpeg(encoded, max(_REDUCED))
    return complaint if surplus and int(surplus[1]) > _LAST_BYTES else None


def _complaint(encoded: bytes) -> str | None:
    """libjpeg's first warning. OpenCV and Pillow pass none on."""
    try:
        simplejpeg.decode_jpeg(encoded, min_height=1, min_width=1, strict=True)
    except ValueError as error:
        return str(error)
    return None
