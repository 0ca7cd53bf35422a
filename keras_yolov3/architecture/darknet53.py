"""Darknet-53, the backbone: Table 1 of "YOLOv3: An Incremental Improvement" (arXiv 1804.02767).

It has 52 blocks, each a convolution, batch norm and a leaky ReLU. The 53rd layer was a classifier.
"""

from keras_yolov3.architecture.builder import Builder

STAGES = (
    # pixels to a cell, filters, residual units
    (2, 64, 1),
    (4, 128, 2),
    (8, 256, 8),
    (16, 512, 8),
    (32, 1024, 4),
)


def darknet53(net: Builder) -> dict[int, int]:
    """Append the backbone, and return the number of each stage's last layer, by its cell size."""
    net.block(32, size=3)
    features = {}
    for cell, filters, units in STAGES:
        last = net.block(filters, size=3, stride=2)
        for _ in range(units):
            last = net.residual(filters, last)  # adds a 1×1 and a 3×3 block to their input
        features[cell] = last
    return features
