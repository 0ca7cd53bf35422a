"""Published COCO weights: how to know them, and how to fetch them."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from keras_yolov3.errors import InputError
from keras_yolov3.files.ledger import sha256

COCO_NAMES = Path(__file__).with_name("coco.names")

_AUTHOR = "https://data.pjreddie.com/files/"
_MIRROR = "https://github.com/hank-ai/darknet/releases/download/v2.0/"
_FASTEST = (
    "https://raw.githubusercontent.com/dog-qiuqiu/Yolo-Fastest/"
    "96a2900d163196c396e73f3fdab04ca4dd9a2f70/ModelZoo/yolo-fastest-1.1_coco/"
)


@dataclass(frozen=True)
class Preset:
    stem: str
    """Of its files' names. An official network's is its architecture's name."""
    byte_count: int
    sha256: str
    hosts: tuple[str, ...]
    masks: tuple[tuple[int, ...], ...] = ((6, 7, 8), (3, 4, 5), (0, 1, 2))
    """The anchors that each head of an official network was trained with."""
    cfg_sha256: str | None = None
    """For any other network, which comes with its cfg."""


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
    "yolo-fastest-coco": Preset(
        "yolo-fastest-1.1",
        1_384_268,
        "1c445c42bbd6df63edea2cc69f99667b5650d663ca11e34b116240740cd42890",
        (_FASTEST,),
        cfg_sha256="f6df5775c1e862998cf69046eba9265be3ae84dfe8b2caab7529823f0795bf70",
    ),
    "yolo-fastest-xl-coco": Preset(
        "yolo-fastest-1.1-xl",
        3_693_964,
        "fac5fb41786c1f38f04972a658443b189f48720d7d117f9a044100e98a35b0c5",
        (_FASTEST,),
        cfg_sha256="c458427acc4fbeabceff4528ef7b65b066c0308ce599460f8ba299eba63abad3",
    ),
}


def recognise(path: Path) -> Preset | None:
    """The preset that a file is, by its content."""
    for preset in PRESETS.values():
        if path.stat().st_size == preset.byte_count and sha256(path) == preset.sha256:
            return preset
    return None


def fetch(preset: Preset) -> Path:
    """The preset's weights in the cache, beside any cfg. Only what is not sound is downloaded."""
    import pooch

    folder = Path(os.environ.get("KERAS_YOLOV3_CACHE") or pooch.os_cache("keras-yolov3"))
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=30)
    digests = {f"{preset.stem}.weights": preset.sha256, f"{preset.stem}.cfg": preset.cfg_sha256}
    failures, missing = [], []
    for name in filter(digests.get, digests):
        for url in (host + name for host in preset.hosts):
            try:
                pooch.retrieve(url, digests[name], name, folder, downloader=downloader)
                break
            except ValueError:
                failures.append(f"{url} (the file is corrupt: its SHA-256 differs)")
            except OSError as error:
                failures.append(f"{url} ({error.strerror or type(error).__name__})")
        else:
            missing.append(str(folder / name))
    if missing:
        raise InputError(
            f"Could not download {' or '.join(failures)}. "
            f"Get each file another way and save it as {' and '.join(missing)}."
        )
    return folder / f"{preset.stem}.weights"
