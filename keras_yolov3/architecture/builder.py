"""The parts that the official networks are written in."""

from keras_yolov3.architecture.plan import Conv, Layer, Route, Shortcut, Upsample, Yolo


class Builder:
    """Collects a plan's layers. Each method appends some, and returns the number of the last.

    A layer reads the one before it, unless it is given the number of another. `width` multiplies
    every block's filters, which stay multiples of 8.
    """

    def __init__(self, class_count: int, width: float) -> None:
        self.layers: list[Layer] = []
        self.class_count, self.width = class_count, width

    def add(self, layer: Layer) -> int:
        self.layers.append(layer)
        return len(self.layers) - 1

    def block(self, filters: int, size: int, stride: int = 1) -> int:
        """Convolution, batch norm and a leaky ReLU."""
        filters = 8 * max(1, round(filters * self.width / 8))
        return self.add(Conv(filters, size, stride, padding=size // 2))

    def residual(self, filters: int, source: int) -> int:
        """A 1×1 block at half width and a 3×3 block, added to `source`."""
        self.block(filters // 2, 1)
        self.block(filters, 3)
        return self.add(Shortcut(source))

    def merge(self, filters: int, coarse: int, fine: int) -> int:
        """`coarse` through a 1×1 block, upsampled, and concatenated with `fine`."""
        self.add(Route((coarse,)))
        self.block(filters, 1)
        return self.add(Route((self.add(Upsample(2)), fine)))

    def output(self, filters: int, mask: tuple[int, ...]) -> int:
        """A 3×3 block, then for each anchor in `mask` 4 box logits, objectness and the classes."""
        self.block(filters, 3)
        channels = len(mask) * (4 + 1 + self.class_count)
        self.add(Conv(channels, 1, batch_norm=False, activation="linear"))
        return self.add(Yolo(mask))
