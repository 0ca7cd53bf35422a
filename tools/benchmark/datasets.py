"""How reading scales: a set of COCO's size against pycocotools, and `inspect` on ten times more.

Run as `python -m tools.benchmark.datasets`. Each job runs in a process of its own, on generated
data in a temporary folder (about 1 GB). The exit status is 1 if a target is missed.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

COCO_IMAGES, COCO_BOXES = 118_000, 860_000
POLYGON_POINTS = 24
"""With this many points in each mask, the file is about as large as COCO's."""
BCCD_IMAGES, BCCD_BOXES_EACH = 364, 13
CLIPS, FRAMES = 400, 10
_OBJECT = (
    "<object><name>cell</name><bndbox><xmin>{}</xmin><ymin>{}</ymin>"
    "<xmax>{}</xmax><ymax>{}</ymax></bndbox></object>\n"
)

OURS = "import sys, keras_yolov3.datasets.load as data; data.load_dataset(sys.argv[1])"
PEER = "import sys, pycocotools.coco as coco; coco.COCO(sys.argv[1])"


def write_images(folder: Path, count: int, pixels: np.ndarray) -> None:
    """JPEGs named by number. Each ends in its own bytes, so that none is a copy of another."""
    folder.mkdir(parents=True)
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", optimize=True)
    for number in range(count):
        tail = f"{number}".encode() + bytes(number % 2000)
        (folder / f"{number}.jpg").write_bytes(encoded.getvalue() + tail)


def write_coco(folder: Path, images: int, boxes: int) -> Path:
    rng = np.random.default_rng(0)
    write_images(folder / "train2017", images, np.zeros((480, 640, 3), np.uint8))
    head = {
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "height": 480, "width": 640} for n in range(images)
        ],
        "categories": [{"id": n + 1, "name": f"class {n}"} for n in range(80)],
    }
    masks = [json.dumps([rng.uniform(0, 480, 2 * POLYGON_POINTS).round(2).tolist()]) for _ in "ab"]
    index = folder / "instances_train2017.json"
    with index.open("w") as file:
        file.write(json.dumps(head)[:-1] + ', "annotations": [')
        for n, box in enumerate(rng.uniform(4, 230, (boxes, 4)).round(2)):
            file.write(
                f'{"," * (n > 0)}{{"id": {n + 1}, "image_id": {n % images}, "iscrowd": 0, '
                f'"category_id": {n % 80 + 1}, "bbox": {box.tolist()}, "area": 99.5, '
                f'"segmentation": {masks[n % 2]}}}'
            )
        file.write("]}")
    return index


def write_voc(folder: Path, images: int) -> Path:
    rng = np.random.default_rng(0)
    blotches = Image.fromarray(rng.integers(0, 255, (12, 16, 3), np.uint8)).resize((640, 480))
    write_images(folder, images, np.asarray(blotches))
    for number in range(images):
        objects = "".join(
            _OBJECT.format(x, y, x + 90, y + 90)
            for x, y in rng.integers(0, 380, (BCCD_BOXES_EACH, 2))
        )
        (folder / f"{number}.xml").write_text(f"<annotation>\n{objects}</annotation>")
    return folder


def write_namesakes(folder: Path, count: int) -> Path:
    """Folders of frames that are named alike, with their labels in folders of their own."""
    for clip in (f"clip {number}" for number in range(count)):
        write_images(folder / "frames" / clip, FRAMES, np.zeros((48, 64, 3), np.uint8))
        (labels := folder / "boxes" / clip).mkdir(parents=True)
        for number in range(FRAMES):
            with (folder / "frames" / clip / f"{number}.jpg").open("a") as image:
                image.write(clip)
            (labels / f"{number}.xml").write_text(
                f"<annotation>{_OBJECT.format(1, 1, 9, 9)}</annotation>"
            )
    return folder


def measure(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of COCO's size (default: 1)")
    share = parser.parse_args().share
    with TemporaryDirectory() as scratch:
        index = write_coco(Path(scratch, "coco"), int(COCO_IMAGES * share), int(COCO_BOXES * share))
        print(f"The COCO index has {index.stat().st_size / 1e6:.0f} MB.")
        peer, peer_memory = measure("-c", PEER, index)
        ours, memory = measure("-c", OURS, index)
        folders = [write_voc(Path(scratch, f"voc{n}"), n * BCCD_IMAGES) for n in (1, 10)]
        small, large = (measure("-m", "keras_yolov3", "inspect", folder)[0] for folder in folders)
        folders = [write_namesakes(Path(scratch, f"clips{n}"), n * CLIPS) for n in (1, 10)]
        few, many = (measure("-m", "keras_yolov3", "inspect", folder)[0] for folder in folders)
    results = [
        (f"indexing, {ours:.1f} s over pycocotools' {peer:.1f} s", ours / peer, 2),
        (f"peak GB (pycocotools: {peer_memory:.2f})", memory, 2),
        (f"inspect, {large:.1f} s at 10x over {small:.1f} s at 1x", large / small, 12),
        (f"like-named frames, {many:.1f} s at 10x over {few:.1f} s at 1x", many / few, 12),
    ]
    for title, value, target in results:
        print(f"{title}: {value:.2f} (target: at most {target})")
    sys.exit(any(value > target for _, value, target in results))


if __name__ == "__main__":
    main()
