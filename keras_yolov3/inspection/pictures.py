"""Pictures of a dataset, as training will see it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from PIL import Image

from keras_yolov3.datasets.checks import missing_images
from keras_yolov3.datasets.dataset import Dataset, Split
from keras_yolov3.datasets.sizing import box_shapes, input_size
from keras_yolov3.files.images import encode_photo
from keras_yolov3.files.output import Output
from keras_yolov3.geometry.anchors import cluster_shapes, coverage
from keras_yolov3.geometry.resize import Size
from keras_yolov3.inference.drawing import draw_boxes
from keras_yolov3.inference.fonts import legible
from keras_yolov3.inspection.crops import write_crops
from keras_yolov3.inspection.suspects import Suspect
from keras_yolov3.pipeline.augmentation import Augmentation
from keras_yolov3.pipeline.examples import CROWD, Example, centred, load_example

_COLUMNS, _ROWS, _GAP = 4, 3, 4
_ANCHORS = 9
_MOST_CLASSES = 100
_MOST_POINTS = 10_000


def write_pictures(
    dataset: Dataset,
    folder: Path,
    size: int | str | Size = 416,
    overwrite: bool = False,
    suspects: Sequence[Suspect] | None = None,
) -> list[Path]:
    """Draw labelled samples, an augmented batch, class balance, box sizes and any suspects."""
    split = next(iter(dataset.splits.values()))
    size = input_size(split, size)
    with Output(folder, overwrite) as output, output.files() as stage:
        class_balance(dataset).savefig(stage / "classes.png")
        shapes, labels = box_shapes(split, size, "letterbox")
        if len(shapes):
            box_sizes(shapes, labels, size).savefig(stage / "box-sizes.png")
        for name, examples in [] if missing_images(dataset) else _batches(split, size):
            sheet = np.asarray(contact_sheet(examples, dataset.class_names))
            (stage / name).write_bytes(encode_photo(sheet))
        if suspects is not None:
            write_crops(stage / "suspects.html", suspects)
        return [folder / path.name for path in sorted(stage.iterdir())]


def contact_sheet(examples: Sequence[Example], class_names: Sequence[str]) -> Image.Image:
    """Examples of one size in a grid, with their boxes."""
    height, width = (side + _GAP for side in examples[0].pixels.shape[:2])
    columns, rows = min(len(examples), _COLUMNS), -(-len(examples) // _COLUMNS)
    sheet = Image.new("RGB", (columns * width - _GAP, rows * height - _GAP), "white")
    for at, (pixels, boxes, labels) in enumerate(examples):
        names = ["crowd" if label == CROWD else class_names[label] for label in labels]
        tile = Image.fromarray(draw_boxes(pixels, boxes, labels, names))
        sheet.paste(tile, (at % _COLUMNS * width, at // _COLUMNS * height))
    return sheet


def class_balance(dataset: Dataset) -> Figure:
    """A bar for each class, the commonest on top, divided by split."""
    counts = np.array([split.class_counts for split in dataset.splits.values()])
    order = np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_CLASSES]
    counts, places = counts[:, order], np.arange(len(order))
    figure = Figure((8, 1.5 + 0.22 * len(order)), layout="constrained")
    axes = figure.subplots()
    for name, own, ends in zip(dataset, counts, counts.cumsum(axis=0), strict=True):
        bars = axes.barh(places, own, left=ends - own, label=name)
    axes.bar_label(bars, [f"{total:,}" for total in counts.sum(axis=0)], padding=3)
    names, fonts = zip(
        *(legible(dataset.class_names[at][:40], at, 10) for at in order), strict=True
    )
    axes.set_yticks(places, names, parse_math=False)
    for tick, font in zip(axes.get_yticklabels(), fonts, strict=True):
        tick.set_fontproperties(FontProperties(fname=str(font.path)))
    cut = f", the {len(order)} commonest" if len(order) < len(dataset.class_names) else ""
    axes.set(title=f"Boxes by class{cut}", xlabel="boxes", ylim=(len(order) - 0.4, -0.6))
    axes.set_xlim(0, 1.12 * max(counts.sum(axis=0).max(), 1))
    figure.legend(loc="outside right upper")
    return figure


def box_sizes(shapes: np.ndarray, labels: np.ndarray, size: Size) -> Figure:
    """`[n, 2]` box widths and heights in an input of `size`, under the anchors fitted to them."""
    anchors = cluster_shapes(shapes, _ANCHORS, labels)
    shown = np.random.default_rng(0).permutation(shapes)[:_MOST_POINTS]
    figure = Figure((6.5, 6.5), layout="constrained")
    axes = figure.subplots()
    axes.scatter(shown[:, 0], shown[:, 1], s=8, alpha=0.35, linewidths=0, label="boxes")
    axes.scatter(anchors[:, 0], anchors[:, 1], 90, "crimson", marker="X", label="anchors")
    limits = min(4, 0.8 * shown.min()), 1.2 * max(size)
    for scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
        scale("log", base=2)
        axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    mean_iou = coverage(shown, anchors).mean_iou
    title = f"Boxes at {size[0]}×{size[1]}: mean IoU {mean_iou:.2f} with the best anchor"
    axes.set(title=title, xlabel="width, pixels", ylabel="height, pixels", xlim=limits, ylim=limits)
    axes.legend(loc="upper left")
    return figure


def _batches(split: Split, size: Size) -> Iterator[tuple[str, list[Example]]]:
    """The same few samples, plain and augmented, each after its picture's name."""
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(split))[: _COLUMNS * _ROWS]
    examples = [load_example(split[at], size, "letterbox") for at in chosen]
    yield "samples.jpg", [centred(example, size) for example in examples]
    yield "augmented.jpg", Augmentation()(examples, size, rng)
