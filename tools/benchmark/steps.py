"""Training steps at batch 8, 416x416 and 3 classes, and the other jobs of a run. For workers."""

import contextlib
import io
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

Call = Callable[[], Any]

BATCH, SIZE = 8, 416


def _pipeline(data: str, model: Any) -> Any:
    import keras_yolov3 as yolo

    strongest = yolo.Augmentation(scale=0.25, mosaic=1)
    return yolo.make_pipeline(yolo.load_dataset(data)["train"], model, BATCH, augment=strongest)


def keras_step(data: str, architecture: str, stock: bool) -> Call:
    """Our step, or the same with Keras's own convolution and batch norm in float32."""
    import keras

    import keras_yolov3 as yolo
    from keras_yolov3.acceleration import winograd
    from keras_yolov3.model.blocks import FusedBatchNorm
    from keras_yolov3.training.devices import fastest_precision

    if stock:
        winograd.suits = lambda conv, inputs: False
        FusedBatchNorm.call = keras.layers.BatchNormalization.call  # type: ignore[method-assign]
    names = yolo.load_dataset(data).class_names
    model = yolo.YOLOv3(
        names, architecture, size=SIZE, dtype="float32" if stock else fastest_precision()
    )
    model.compile(keras.optimizers.Adam())
    images, targets = next(iter(_pipeline(data, model)))
    return lambda: model.train_on_batch(images, targets)


def pipeline_batch(data: str) -> Call:
    """A batch with all augmentation, on one core, from the cache after the first epoch."""
    import os

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import keras_yolov3 as yolo

    pipeline = _pipeline(
        data, yolo.YOLOv3(yolo.load_dataset(data).class_names, "yolov3-tiny", size=SIZE)
    )
    batches = iter(pipeline.repeat().skip(len(pipeline)).batch(1).map(lambda x, _: 0).batch(10))
    return lambda: len(next(batches))


def torch_step(layers: list[dict], inputs: dict[str, int], bfloat16: bool) -> Call:
    """The same plan in PyTorch, channels last. Its loss is only a mean square, which favours it."""
    import torch
    from torch import nn

    def module(index: int, layer: dict) -> nn.Module:
        if layer["type"] != "conv":
            return nn.Identity()
        normed, size = layer.get("batch_norm", True), layer["size"]
        conv = nn.Conv2d(
            inputs[str(index)],
            layer["filters"],
            size,
            layer.get("stride", 1),
            size // 2,
            bias=not normed,
        )
        return (
            nn.Sequential(conv, nn.BatchNorm2d(layer["filters"]), nn.LeakyReLU(0.1, True))
            if normed
            else conv
        )

    modules = nn.ModuleList(map(module, range(len(layers)), layers)).to(
        memory_format=torch.channels_last
    )
    optimizer = torch.optim.Adam(modules.parameters(), fused=True)
    images = torch.rand(BATCH, 3, SIZE, SIZE).contiguous(memory_format=torch.channels_last)

    def step() -> None:
        x, loss = images, torch.zeros(())
        outputs: list[torch.Tensor] = []
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            for layer, apply in zip(layers, modules, strict=True):
                match layer["type"]:
                    case "shortcut":
                        x = x + outputs[layer["source"]]
                    case "route":
                        x = torch.cat([outputs[source] for source in layer["sources"]], 1)
                    case "upsample":
                        x = nn.functional.interpolate(x, scale_factor=2)
                    case "yolo":
                        loss = loss + x.float().square().mean()
                outputs.append(x := apply(x))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def scoring(library: str) -> Call:
    """AP of 5,000 images with 7 objects and 100 detections each, over 80 classes."""
    rng, images = np.random.default_rng(0), 5000
    truth = np.concatenate(
        [rng.uniform(0, 400, (images, 7, 2)), rng.uniform(10, 200, (images, 7, 2))], -1
    ).round()
    labels, owner = rng.integers(0, 80, (images, 7)), rng.integers(0, 7, 100)
    boxes = (truth[:, owner] * rng.normal(1, 0.08, (images, 100, 4))).round()
    named = np.where(
        rng.random((images, 100)) < 0.3, labels[:, owner], rng.integers(0, 80, (images, 100))
    )
    scores = -np.sort(-rng.random((images, 100), np.float32))
    return (_our_scoring if library == "ours" else _their_scoring)(
        truth, labels, boxes, named, scores
    )


def _our_scoring(
    truth: np.ndarray, labels: np.ndarray, boxes: np.ndarray, named: np.ndarray, scores: np.ndarray
) -> Call:
    from pathlib import Path

    from keras_yolov3.datasets.dataset import Sample, Split
    from keras_yolov3.evaluation.scoring import Scoring
    from keras_yolov3.inference.detections import Detections

    truth, boxes = (
        np.concatenate([b[..., :2], b[..., :2] + b[..., 2:]], -1) for b in (truth, boxes)
    )
    names, no, size = tuple(map(str, range(80))), np.zeros(7, bool), (640, 640)
    split = Split(
        "val",
        names,
        [Sample("", Path(), size, *pair, no, no) for pair in zip(truth, labels, strict=True)],
    )
    found = [Detections(*parts, names, size) for parts in zip(boxes, scores, named, strict=True)]
    return lambda: Scoring(split, found).metrics.ap


def _their_scoring(
    truth: np.ndarray, labels: np.ndarray, boxes: np.ndarray, named: np.ndarray, scores: np.ndarray
) -> Call:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(len(truth))],
        "categories": [{"id": i} for i in range(80)],
    }
    coco.dataset["annotations"] = [
        {"id": 7 * i + j + 1, "image_id": i, "category_id": int(labels[i, j]), "iscrowd": 0}
        | {"bbox": truth[i, j].tolist(), "area": truth[i, j, 2:].prod()}
        for i, j in np.ndindex(labels.shape)
    ]
    rows = np.dstack([np.indices(scores.shape)[0], boxes, scores, named]).reshape(-1, 7)

    def call() -> float:
        with contextlib.redirect_stdout(io.StringIO()):
            coco.createIndex()
            evaluation = COCOeval(coco, coco.loadRes(rows), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return evaluation.stats[0]

    return call


def loading(weights: str) -> Call:
    """Seconds and megabytes above an idle process: to build yolov3, or to load its weights."""
    import time

    import keras_yolov3 as yolo
    from tools.benchmark.workers import peak_megabytes

    yolo.YOLOv3(["idle"], "yolov3-tiny", 0.1)
    idle, start = peak_megabytes(), time.perf_counter()
    yolo.load_model(weights) if weights else yolo.YOLOv3([*map(str, range(80))])
    result = time.perf_counter() - start, peak_megabytes() - idle
    return lambda: result


def anchors() -> Call:
    from keras_yolov3.geometry.anchors import cluster_shapes

    shapes = np.random.default_rng(0).lognormal(4, 0.8, (860_000, 2))
    return lambda: cluster_shapes(shapes, 9)


def matrix_product() -> Call:
    """17.2 billion float32 operations."""
    a = np.ones((2048, 2048), np.float32)
    return lambda: len(a @ a)


def cache_memory(data: str, megabytes: int) -> Call:
    """Peak megabytes over one epoch of the pipeline, above the process before it."""
    import keras_yolov3 as yolo
    from tools.benchmark.workers import peak_megabytes

    split = yolo.load_dataset(data)["train"]
    tenfold = replace(split, samples=[split[i % len(split)] for i in range(3640)])
    model = yolo.YOLOv3(split.class_names, "yolov3-tiny", 0.1, (320, 416))
    pipeline, idle = yolo.make_pipeline(tenfold, model, cache_megabytes=megabytes), peak_megabytes()
    result = sum(len(images) for images, _ in pipeline), peak_megabytes() - idle
    return lambda: result
