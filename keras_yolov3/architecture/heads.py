"""YOLOv3's three heads. The coarsest finds large objects, and hands its features to the next."""

from keras_yolov3.architecture.builder import Builder
from keras_yolov3.architecture.plan import MaxPool, Route

ANCHORS = (
    *((10, 13), (16, 30), (33, 23)),
    *((30, 61), (62, 45), (59, 119)),
    *((116, 90), (156, 198), (373, 326)),
)
"""Widths and heights in input pixels, from k-means on COCO."""

HEADS = (
    # stride, filters, mask: the indices of its anchors
    (32, 512, (6, 7, 8)),
    (16, 256, (3, 4, 5)),
    (8, 128, (0, 1, 2)),
)


def heads(net: Builder, features: dict[int, int], spp: bool = False) -> None:
    """Append the heads to a backbone whose `features` are numbers of layers, by stride."""
    coarser = None
    for stride, filters, mask in HEADS:
        if coarser is not None:
            net.merge(filters, coarser, features[stride])  # upsample, and concatenate
        net.block(filters, 1)
        net.block(2 * filters, 3)
        x = net.block(filters, 1)
        if spp and coarser is None:
            _spatial_pyramid_pooling(net, x)
            net.block(filters, 1)
        net.block(2 * filters, 3)
        coarser = net.block(filters, 1)
        net.output(2 * filters, mask)  # a 3×3 block, and a 1×1 convolution to the logits


def _spatial_pyramid_pooling(net: Builder, source: int) -> None:
    """`source` beside its maxima over three windows, which widens what each cell sees.

    A `Route` reads an earlier layer again, or concatenates several: here in Darknet's order.
    """
    pools = [net.add(MaxPool(5, 1))]
    for size in (9, 13):
        net.add(Route((source,)))
        pools.append(net.add(MaxPool(size, 1)))
    net.add(Route((*reversed(pools), source)))
