"""One small dataset, written in every format."""

import json
from pathlib import Path

from PIL import Image

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.datasets.records.writing import write_records

CLASSES = ["café", "cat"]
HEIGHT, WIDTH = 40, 80
TRUTH = {
    "a.jpg": [("cat", 10, 5, 30, 25), ("café", 40, 10, 70.5, 35)],
    "b é.jpg": [("cat", 20, 10, 60, 30)],
    "c.jpg": [],
}


def photo(path, height=HEIGHT, width=WIDTH, **options):
    """A plain photo whose bytes depend on its folder and name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    comment = f"{path.parent.parent.name}/{path.parent.name}/{path.name}"
    Image.new("RGB", (width, height), "teal").save(path, comment=comment, **options)
    return path


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8", newline="")
    return path


def xml(boxes, head=""):
    """Object `n` is on line `n + 2`."""
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, x1, y1, x2, y2 in boxes
    )
    return f"<annotation>{head}\n{objects}</annotation>\n"


def yolo_rows(boxes):
    return "".join(
        f"{CLASSES.index(name)} {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} "
        f"{(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}\n"
        for name, x1, y1, x2, y2 in boxes
    )


def coco_content():
    boxes = [(n, *box) for n, boxes in enumerate(TRUTH.values()) for box in boxes]
    return {
        "images": [
            {"id": n, "file_name": name, "height": HEIGHT, "width": WIDTH}
            for n, name in enumerate(TRUTH)
        ],
        "annotations": [
            {
                "id": at,
                "image_id": n,
                "category_id": CLASSES.index(name) * 9 + 2,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
            }
            for at, (n, name, x1, y1, x2, y2) in enumerate(boxes)
        ],
        "categories": [{"id": 11, "name": "cat"}, {"id": 2, "name": "café"}],
    }


def write(data_format, folder):
    """Write TRUTH into a folder, and return the file that holds the first image's labels."""
    if data_format == "tfrecord":
        voc = write("voc", folder.with_name(folder.name + "-voc")).parent
        return folder / write_records(load_dataset(voc), folder)[0]
    for name in TRUTH:
        photo(folder / name)
    if data_format in ("yolo", "keras-yolo3"):
        text(folder / "classes.txt", "\n".join(CLASSES))
    if data_format in ("voc", "yolo"):
        suffix, content = (".xml", xml) if data_format == "voc" else (".txt", yolo_rows)
        files = [text(folder / (Path(n).stem + suffix), content(b)) for n, b in TRUTH.items()]
        return files[0]
    if data_format == "coco":
        return text(folder / "boxes.json", json.dumps(coco_content(), indent=1, ensure_ascii=False))
    if data_format == "csv":
        rows = [
            ",".join(map(str, [name, WIDTH, HEIGHT, *box]))
            for name, boxes in TRUTH.items()
            for box in boxes or [[""] * 5]
        ]
        header = "filename,width,height,class,xmin,ymin,xmax,ymax"
        return text(folder / "boxes.csv", "\n".join([header, *rows, ""]))
    lines = [
        " ".join([name, *(",".join(map(str, [*b, CLASSES.index(c)])) for c, *b in boxes)])
        for name, boxes in TRUTH.items()
    ]
    return text(folder / "boxes.txt", "\n".join([*lines, ""]))


def samples(dataset):
    return {sample.name: sample for split in dataset.splits.values() for sample in split}


def contents(dataset):
    """A dataset in the form of TRUTH."""
    return {
        name: [
            (dataset.class_names[label], *(round(x, 3) for x in box))
            for label, box in zip(sample.labels, sample.boxes.tolist(), strict=True)
        ]
        for name, sample in samples(dataset).items()
    }


def sizes(dataset):
    return {name: len(split) for name, split in dataset.splits.items()}


def kinds(dataset):
    return [problem.kind for problem in dataset.problems]
