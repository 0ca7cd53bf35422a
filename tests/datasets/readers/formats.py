"""One small dataset, written in every format."""

import json

from PIL import Image

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.datasets.records.writing import write_records

CLASSES = ["café", "cat"]
HEIGHT, WIDTH = 40, 80
CAT = ("cat", 10, 5, 30, 25)
TRUTH = {
    "a.jpg": [("cat", 10, 5, 30, 25), ("café", 40, 10, 70.5, 35)],
    "b é.jpg": [("cat", 20, 10, 60, 30)],
    "c.jpg": [],
}


def photo(path, height=HEIGHT, width=WIDTH, **options):
    """A plain photo whose bytes depend on its folder and name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    comment = "/".join(path.parts[-5:])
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


def yolo_rows(boxes, classes=CLASSES):
    return "".join(
        f"{classes.index(name)} {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} "
        f"{(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}\n"
        for name, x1, y1, x2, y2 in boxes
    )


def coco_content(truth=TRUTH, classes=CLASSES):
    boxes = [(n, *box) for n, boxes in enumerate(truth.values()) for box in boxes]
    return {
        "images": [
            {"id": n, "file_name": name, "height": HEIGHT, "width": WIDTH}
            for n, name in enumerate(truth)
        ],
        "annotations": [
            {
                "id": at,
                "image_id": n,
                "category_id": classes.index(name) * 9 + 2,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
            }
            for at, (n, name, x1, y1, x2, y2) in enumerate(boxes)
        ],
        "categories": [{"id": n * 9 + 2, "name": name} for n, name in enumerate(classes)][::-1],
    }


def as_json(content):
    return json.dumps(content, indent=1, ensure_ascii=False)


def labelme(name, boxes, **fields):
    shapes = [
        {"label": label, "points": [[x1, y1], [x2, y2]], "shape_type": "rectangle"}
        for label, x1, y1, x2, y2 in boxes
    ]
    return as_json({"shapes": shapes, "imagePath": name, "imageData": None} | fields)


def cvat(truth, _):
    box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'
    images = "".join(
        f'<image name="{name}">\n{"".join(box.format(*b) for b in boxes)}</image>\n'
        for name, boxes in truth.items()
    )
    return f"<annotations>\n<version>1.1</version>\n{images}</annotations>\n"


def createml(truth, _):
    def item(name, x1, y1, x2, y2):
        box = {"x": (x1 + x2) / 2, "y": (y1 + y2) / 2, "width": x2 - x1, "height": y2 - y1}
        return {"label": name, "coordinates": box}

    return as_json([{"image": n, "annotations": [item(*b) for b in truth[n]]} for n in truth])


def table(header, row):
    """A writer of CSV, given the cells for an image's name and a box."""

    def content(truth, _):
        rows = [header.split(",")] * bool(header)
        for name, boxes in truth.items():
            empty = [cell if cell == name else "" for cell in row(name, "-", 0, 0, 0, 0)]
            rows += [row(name, *box) for box in boxes] or [empty]
        return "".join(",".join(map(str, cells)) + "\n" for cells in rows)

    return content


def makesense(image, name, x1, y1, x2, y2):
    return name, x1, y1, x2 - x1, y2 - y1, image, WIDTH, HEIGHT


def keras_yolo3(truth, classes):
    return "".join(
        " ".join([name, *(",".join(map(str, [*b, classes.index(c)])) for c, *b in boxes)]) + "\n"
        for name, boxes in truth.items()
    )


def rows_of(form):
    return lambda _, boxes, __: "".join(form.format(*box) + "\n" for box in boxes)


ONE_AN_IMAGE = {
    "voc": (".xml", lambda _, boxes, __: xml(boxes)),
    "yolo": (".txt", lambda _, boxes, classes: yolo_rows(boxes, classes)),
    "labelme": (".json", lambda name, boxes, _: labelme(name, boxes)),
    "kitti": (".txt", rows_of("{} 0.00 0 -1.57 {} {} {} {} 1.5 1.6 3.9 -0.6 1.7 46.7 -1.59")),
    "kitti:oid": (".txt", rows_of("{} {} {} {} {}")),
    "createml:labelimg": (".json", lambda name, boxes, _: createml({name: boxes}, None)),
}
"""By `format:dialect`: the suffix, and the text for an image's name, its boxes and the classes."""
INDEXES = {
    "coco": (".json", lambda *arguments: as_json(coco_content(*arguments))),
    "cvat": (".xml", cvat),
    "createml": (".json", createml),
    "keras-yolo3": (".txt", keras_yolo3),
    "csv": (
        ".csv",
        table(
            "filename,width,height,class,xmin,ymin,xmax,ymax", lambda n, *b: (n, WIDTH, HEIGHT, *b)
        ),
    ),
    "csv:vott": (
        ".csv",
        table('"image","xmin","ymin","xmax","ymax","label"', lambda n, c, *b: (n, *b, c)),
    ),
    "csv:retinanet": (".csv", table("", lambda n, c, *b: (n, *b, c))),
    "csv:makesense": (
        ".csv",
        table(
            "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height",
            makesense,
        ),
    ),
    "csv:old makesense": (".csv", table("", makesense)),
}
"""Likewise, with the text for the boxes of all images and the classes."""
TEXT_FORMATS = [*ONE_AN_IMAGE, *INDEXES]


def write(data_format, folder):
    """Write TRUTH into a folder, and return the file that holds the first image's labels."""
    if data_format == "tfrecord":
        voc = write("voc", folder.with_name(folder.name + "-voc")).parent
        return folder / write_records(load_dataset(voc), folder)[0]
    for name in TRUTH:
        photo(folder / name)
    if data_format in ("yolo", "keras-yolo3"):
        text(folder / "classes.txt", "\n".join(CLASSES))
    if data_format in INDEXES:
        suffix, content = INDEXES[data_format]
        return text(folder / f"boxes{suffix}", content(TRUTH, CLASSES))
    suffix, content = ONE_AN_IMAGE[data_format]
    files = [text((folder / n).with_suffix(suffix), content(n, TRUTH[n], CLASSES)) for n in TRUTH]
    return files[0]


def labelled(folder, *names, boxes=(CAT,), head=""):
    """Photos with VOC files beside them."""
    for name in names:
        text(photo(folder / name).with_suffix(".xml"), xml(boxes, head))


def places(dataset, top):
    """Each split's images, as paths from `top`."""
    return {
        name: sorted(s.image.relative_to(top).as_posix() for s in dataset[name]) for name in dataset
    }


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
