import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from keras_yolov3.errors import InputError
from keras_yolov3.files import images
from keras_yolov3.files.images import check_photo, photo_size, read_input, read_photo, read_resized

GREY = np.kron([[0, 60, 120], [180, 240, 30]], np.ones((16, 16))).astype(np.uint8)
SCENE = np.dstack([GREY] * 3)
STORED = {
    1: SCENE,
    2: SCENE[:, ::-1],
    3: SCENE[::-1, ::-1],
    4: SCENE[::-1],
    5: SCENE.transpose(1, 0, 2),
    6: np.rot90(SCENE),
    7: SCENE[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(SCENE, -1),
    0: SCENE,
    9: SCENE,
}
"""How a camera stores SCENE under each EXIF orientation. The last two are invalid."""


def encoded(image, image_format, **options):
    image.save(file := io.BytesIO(), image_format, **options)
    return file.getvalue()


def assert_is_scene(pixels):
    assert (pixels.shape, pixels.dtype) == (SCENE.shape, np.uint8)
    assert np.abs(pixels - SCENE.astype(int)).mean() < 3


@pytest.mark.parametrize(
    ("mode", "image_format", "options"),
    [
        ("L", "JPEG", {}),
        ("CMYK", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGBA", "PNG", {}),
        ("LA", "PNG", {}),
        ("P", "PNG", {}),
        ("P", "GIF", {}),
        ("RGB", "BMP", {}),
        ("RGB", "WEBP", {}),
        ("RGB", "TIFF", {}),
    ],
)
def test_any_image_is_rgb_whatever_its_name(tmp_path, mode, image_format, options):
    path = tmp_path / "фото 写真.JPG"
    path.write_bytes(encoded(Image.fromarray(GREY).convert(mode), image_format, **options))
    assert_is_scene(read_photo(path))


@pytest.mark.parametrize("image_format", ["PNG", "TIFF"])
def test_sixteen_bits_are_scaled_not_clipped(image_format):
    assert_is_scene(read_photo(encoded(Image.fromarray(GREY * np.uint16(257)), image_format)))


@pytest.mark.parametrize(
    ("image_format", "levels"),
    [
        ("PNG", GREY * np.uint16(16)),
        ("PNG", GREY + np.uint16(7700)),
        ("TIFF", (GREY + np.uint16(7700)).astype(">u2")),
        ("TIFF", GREY * np.int32(1000) - 5000),
        ("TIFF", GREY / np.float32(1000) - 0.1),
    ],
    ids=["12 bits", "thermal", "big-endian", "32 bits", "float"],
)
def test_deep_grey_gets_full_contrast_whatever_a_dead_pixel_reads(image_format, levels):
    levels[3, 3], levels[5, 20] = 65535, np.nan if levels.dtype.kind == "f" else 0
    for photo in encoded(Image.fromarray(levels), image_format), levels:
        pixels = read_photo(photo)[8::16, 8::16, 0]
        np.testing.assert_allclose(pixels, GREY[8::16, 8::16] / 240 * 255, atol=0.6)


def test_a_flat_deep_picture_is_black_and_a_lone_point_shows():
    levels = np.full((4, 4), 7700, np.uint16)
    assert not read_photo(levels).any()
    levels[1, 2] += 3
    assert read_photo(levels)[1, :, 0].tolist() == [0, 0, 255, 0]


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_heic_is_upright(tmp_path, orientation):
    exif, path = Image.Exif(), tmp_path / "photo.HEIC"
    exif[0x0112] = orientation
    pillow_heif.from_pillow(Image.fromarray(STORED[orientation])).save(
        path, exif=exif.tobytes(), quality=95
    )
    assert photo_size(path) == (32, 48)
    assert_is_scene(read_photo(path.read_bytes()))


NOISY = encoded(
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8)), "JPEG"
)


@pytest.mark.parametrize(
    "sound", [NOISY[:-2], NOISY[:-2] + bytes(99) + NOISY[-2:], NOISY + b"video"]
)
def test_a_jpeg_with_all_its_pixels_is_read_however_it_ends(sound):
    assert check_photo(sound) is None
    np.testing.assert_array_equal(read_photo(sound), read_photo(NOISY))


@pytest.mark.parametrize(
    "damaged",
    [NOISY[:-300], NOISY[:2000] + NOISY[3000:], NOISY[:2000] + bytes(2000) + NOISY[2000:]],
    ids=["cut", "a gap", "zeros"],
)
def test_a_jpeg_that_has_lost_pixels_fails_its_check(damaged):
    with pytest.raises(InputError, match="truncated or damaged"):
        check_photo(damaged)


def test_a_webcams_few_spare_bytes_are_only_doubted():
    assert "extraneous" in check_photo(NOISY[:-2] + b"twenty bytes of junk" + NOISY[-2:])


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_reader_sees_the_upright_picture(orientation, image_format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = encoded(Image.fromarray(STORED[orientation]), image_format, exif=exif)
    assert photo_size(photo) == (32, 48)
    assert_is_scene(read_photo(photo))
    assert_is_scene(read_photo(Image.open(io.BytesIO(photo))))
    assert_is_scene(read_resized(photo, (32, 64), "letterbox")[0])


def test_real_orientations_show_one_scene(shared):
    photos = sorted((shared / "exif").glob("*.jpg"))
    small = np.array([read_input(photo, (64, 96), "stretch")[0] for photo in photos], float)
    assert len(photos) == 9 and len({photo_size(photo) for photo in photos}) == 1
    assert np.abs(small - small[1]).mean(axis=(1, 2, 3)).max() < 5


def test_too_many_pixels_are_refused_from_the_header(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="over the limit of 1,000 pixels"):
        photo_size(encoded(Image.fromarray(SCENE), "PNG"))


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "AVIF"])
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_gives_pixels_or_a_clear_error(image_format):
    exif = Image.Exif()
    exif[0x0112] = 6
    sound = np.frombuffer(encoded(Image.fromarray(SCENE), image_format, exif=exif), np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(60):
        damaged = sound.copy()
        damaged[rng.integers(min(200, len(sound)))] ^= 1 << rng.integers(8)
        try:
            assert read_photo(damaged.tobytes()).shape == (*photo_size(damaged.tobytes()), 3)
        except InputError as error:
            assert str(error).startswith("The image")
