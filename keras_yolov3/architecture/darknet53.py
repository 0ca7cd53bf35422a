"""Darknet-53, the backbone: Table 1 of the paper, without its classifier."""

from keras_yolov3.architecture.builder import Builder

STAGES = (
    # stride, filters, residual units
    (2, 64, 1),
    (4, 128, 2),
    (8, 256, 8),
    (16, 512, 8),
    (32, 1024, 4),
)


def darknet53(net: Builder) -> dict[int, int]:
    """Append the backbone, and return the last layer of each stage by its stride."""
    net.block(32, 3)
    features = {}
    for stride, filters, units in STAGES:
        x = net.block(filters, 3, stride=2)
        for _ in range(units):
            x = net.residual(filters, x)
        features[stride] = x
    return features
