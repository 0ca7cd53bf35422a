"""The graph reads and resizes photos as the host does."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, PngImagePlugin

from keras_yolov3.architecture.spec import Spec
from keras_yolov3.deploy.graph_images import read_inputs
from keras_yolov3.files.images import read_input
from tests.support import encoded

SIZE = 64, 96


def reader(resize):
    spec = Spec(class_names=("a",), size=SIZE, resize=resize, anchors=(), masks=())
    return tf.function(
        lambda files: read_inputs(files, spec), [tf.TensorSpec([None], tf.string)], autograph=False
    )


READERS = {mode: reader(mode) for mode in ("letterbox", "stretch")}


def noise(height, width):
    return np.random.default_rng(height).integers(0, 256, (height, width, 3), np.uint8)


def assert_read_alike(files, mode="letterbox", levels=1):
    for file, pixels, size in zip(files, *READERS[mode](files), strict=True):
        expected, placement = read_input(file, SIZE, mode)
        assert tuple(size.numpy()) == placement.photo
        np.testing.assert_allclose(pixels.numpy(), expected.astype(int), atol=levels)


@pytest.mark.parametrize("mode", READERS)
def test_any_size_and_reduced_scale_decoding(mode):
    sizes = [
        *np.random.default_rng(0).integers(1, 300, (12, 2)),
        (1, 900),
        (384, 576),
        (800, 800),
        (801, 800),
    ]
    assert_read_alike(
        [encoded(noise(*size), kind) for size in sizes for kind in ("JPEG", "PNG")], mode
    )


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("JPEG", "L", {}), ("JPEG", "CMYK", {}), ("JPEG", "RGB", {"progressive": True})],
        *[("PNG", mode, {}) for mode in ("L", "LA", "P", "RGBA", "1")],
        *[("BMP", "RGB", {}), ("BMP", "L", {}), ("GIF", "P", {})],
        *[("WEBP", "RGB", {}), ("WEBP", "RGB", {"lossless": True})],
    ],
)
def test_every_format(kind, mode, options):
    assert_read_alike([encoded(noise(50, 70), kind, mode, **options)], levels=2)


def test_sixteen_bits():
    deep = noise(50, 70).astype(np.uint16) * 257
    assert_read_alike(
        [cv2.imencode(".png", pixels)[1].tobytes() for pixels in (deep, deep[..., 0])]
    )


def test_deep_grey_is_stretched_alike():
    thermal = noise(50, 70)[..., 0] + np.uint16(7700)
    thermal[9, 9], point = 65535, np.full((50, 70), 300, np.uint16)
    point[9, 9] = 400
    pictures = thermal, thermal[:1], point, point[:5], noise(50, 70)[..., 0] * np.uint16(16)
    assert_read_alike([cv2.imencode(".png", levels)[1].tobytes() for levels in pictures])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("byte_order", "<>")
def test_every_orientation(kind, byte_order):
    exif, files = Image.Exif(), []
    exif.endian, exif[0x010F] = byte_order, "a camera"
    for exif[0x0112] in range(10):
        files.append(encoded(noise(50, 70), kind, exif=exif))
    assert_read_alike(files)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_broken_exif_block_is_passed_over():
    blocks = b"Exif\0\0nonsense", b"Exif\0\0II*\0", b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\x01"
    assert_read_alike([encoded(noise(50, 70), "JPEG", exif=block) for block in blocks])


def turned(kind, orientation=6):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(noise(20, 30), kind, exif=exif)


def test_only_a_files_own_orientation_counts():
    plain, other = encoded(noise(50, 70), "JPEG"), turned("JPEG")

    def with_segment(jpeg, marker, payload):
        return jpeg[:2] + marker + struct.pack(">H", len(payload) + 2) + payload + jpeg[2:]

    notes = PngImagePlugin.PngInfo()
    notes.add(b"prVt", b"IDAT" + other)
    exif = Image.open(io.BytesIO(turned("PNG", 3))).getexif()
    files = [
        *(encoded(noise(50, 70), kind) + other for kind in ("JPEG", "PNG", "GIF")),
        *(with_segment(plain, marker, other) for marker in (b"\xff\xfe", b"\xff\xe1", b"\xff\xed")),
        with_segment(turned("JPEG", 3), b"\xff\xfe", other),
        other[:2] + b"\xff\xff" + other[2:],  # fill bytes before a marker
        encoded(noise(50, 70), "PNG", pnginfo=notes),
        encoded(noise(50, 70), "PNG", pnginfo=notes, exif=exif),
        encoded(noise(50, 70), "WEBP", icc_profile=b"EXIF1234" + other[other.index(b"MM\0*") :]),
    ]
    assert_read_alike(files, levels=2)


def test_an_orientation_stored_in_32_bits():
    block = b"Exif\0\0MM\0*" + struct.pack(">IHHHIII", 8, 1, 0x0112, 4, 1, 6, 0)
    file = encoded(noise(50, 70), "JPEG", exif=block)
    assert read_input(file, SIZE, "letterbox")[1].photo == (70, 50)
    assert_read_alike([file])


@pytest.mark.parametrize("options", [{}, {"loop": 0, "comment": b"!\xf9\4" * 200}])
def test_a_gif_with_transparency(options):
    first, second = (Image.fromarray(noise(50, 70)[::step]).quantize(8) for step in (1, -1))
    files = []
    for rest in [], [second]:
        file = io.BytesIO()
        first.save(file, "GIF", transparency=2, save_all=True, append_images=rest, **options)
        files.append(file.getvalue())
    assert_read_alike(files)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF"])
def test_a_damaged_header_spoils_no_other_image(kind):
    rng, good, files = np.random.default_rng(0), turned(kind), []
    for _ in range(40):
        damaged = np.frombuffer(good, np.uint8).copy()
        damaged[rng.integers(30, 120, 3)] = rng.integers(0, 256, 3)
        files.append(damaged.tobytes()[: rng.choice([len(good), rng.integers(120)])])
    _, sizes = READERS["letterbox"]([*files, good])
    assert tuple(sizes[-1].numpy()) == read_input(good, SIZE, "letterbox")[1].photo


def test_a_gif_that_its_frame_does_not_fill_is_flagged():
    gif = encoded(noise(50, 70), "GIF", "P")
    _, sizes = READERS["letterbox"]([gif[:6] + struct.pack("<HH", 90, 60) + gif[10:]])
    assert not sizes.numpy().any()


def test_what_cannot_be_read_is_flagged_alone():
    good, png = encoded(noise(50, 70), "JPEG"), encoded(noise(9, 9))
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    files = [b"", good, b"not an image", good[:900], huge, encoded(noise(9, 9), "BMP", "P"), png]
    _, sizes = READERS["letterbox"]([*files, good[:-2]])
    assert sizes.numpy().tolist() == [[0, 0], [50, 70], *[[0, 0]] * 4, [9, 9], [0, 0]]
