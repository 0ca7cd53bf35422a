"""YOLOv3-tiny: seven blocks with max-pools between them, and two heads."""

from keras_yolov3.architecture.builder import Builder
from keras_yolov3.architecture.plan import MaxPool

ANCHORS = (10, 14), (23, 27), (37, 58), (81, 82), (135, 169), (344, 319)


def backbone(net: Builder) -> dict[int, int]:
    """Append the backbone, and return the last block at each stride."""
    features = {}
    for stride, filters in (1, 16), (2, 32), (4, 64), (8, 128), (16, 256):
        features[stride] = net.block(filters, 3)
        net.add(MaxPool(2, 2))
    net.block(512, 3)
    net.add(MaxPool(2, 1))
    return features | {32: net.block(1024, 3)}


def heads(net: Builder, features: dict[int, int]) -> None:
    coarser = net.block(256, 1)
    net.output(512, mask=(3, 4, 5))
    net.merge(128, coarser, features[16])
    net.output(256, mask=(0, 1, 2))
