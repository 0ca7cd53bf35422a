"""The official COCO weights: how to know them, and how to fetch them."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from keras_yolov3.errors import InputError
from keras_yolov3.files.ledger import sha256

COCO_NAMES = Path(__file__).with_name("coco.names")

_AUTHOR = "https://pjreddie.com/media/files/"
_MIRROR = "https://github.com/hank-ai/darknet/releases/download/v2.0/"


@dataclass(frozen=True)
class Preset:
    architecture: str
    byte_count: int
    sha256: str
    hosts: tuple[str, ...]
    masks: tuple[tuple[int, ...], ...] = ((6, 7, 8), (3, 4, 5), (0, 1, 2))
    """The anchors that each head was trained with."""

    @property
    def file_name(self) -> str:
        return f"{self.architecture}.weights"


PRESETS = {
    "yolov3-coco": Preset(
        "yolov3",
        248_007_048,
        "523e4e69e1d015393a1b0a441cef1d9c7659e3eb2d7e15f793f060a21b32f297",
        (_MIRROR, _AUTHOR),
    ),
    "yolov3-tiny-coco": Preset(
        "yolov3-tiny",
        35_434_956,
        "dccea06f59b781ec1234ddf8d1e94b9519a97f4245748a7d4db75d5b7080a42c",
        (_MIRROR, _AUTHOR),
        masks=((3, 4, 5), (1, 2, 3)),  # not the 0, 1, 2 of today's cfg, which halves its AP
    ),
    "yolov3-spp-coco": Preset(
        "yolov3-spp",
        252_209_544,
        "87a1e8c85c763316f34e428f2295e1db9ed4abcec59dd9544f8052f50de327b4",
        (_AUTHOR,),
    ),
}


def recognise(path: Path) -> Preset | None:
    """The preset that a file is, by its content."""
    for preset in PRESETS.values():
        if path.stat().st_size == preset.byte_count and sha256(path) == preset.sha256:
            return preset
    return None


def fetch(preset: Preset) -> Path:
    """The preset's file in the cache. It is downloaded unless a sound copy is there."""
    import pooch

    folder = Path(os.environ.get("KERAS_YOLOV3_CACHE") or pooch.os_cache("keras-yolov3"))
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=30)
    failures = []
    for url in (host + preset.file_name for host in preset.hosts):
        try:
            return Path(
                pooch.retrieve(url, preset.sha256, preset.file_name, folder, downloader=downloader)
            )
        except ValueError:
            failures.append(f"{url} (the file is corrupt: its SHA-256 differs)")
        except OSError as error:
            failures.append(f"{url} ({error.strerror or type(error).__name__})")
    raise InputError(
        f"Could not download {' or '.join(failures)}. "
        f"Get the file another way and save it as {folder / preset.file_name}."
    )
