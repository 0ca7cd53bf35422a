import io

import numpy as np
import pytest
from PIL import Image

from keras_yolov3.errors import InputError
from keras_yolov3.files import images
from keras_yolov3.files.images import photo_size, read_input, read_photo, read_resized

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


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF"])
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


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF"])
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
