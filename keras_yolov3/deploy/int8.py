"""The network with its int8 ranges marked, for the converter to follow.

The converter's own calibration takes each tensor's extremes and quantises the decoding too.
Marking the ranges here lets them be chosen, and leaves all that is unmarked in float.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import tensorflow as tf

from keras_yolov3.acceleration.folding import affine, folded_arrays
from keras_yolov3.architecture.plan import AvgPool, Route, ScaleChannels, Shortcut
from keras_yolov3.deploy.equalization import equalized
from keras_yolov3.model import YOLOv3
from keras_yolov3.model.blocks import ACTIVATIONS
from keras_yolov3.model.wiring import wire
from keras_yolov3.progress import progress

CALIBRATION_PHOTOS = 64

_LOGIT_LIMIT = 8.0
"""Beyond this a sigmoid is within 0.0004 of its end, so levels there would be wasted."""
_BOX_GAIN = 2.0
"""Box logits span less than scores' and need finer steps, so they pass through int8 enlarged."""
_SENSITIVITY_PHOTOS = 4

Site = tuple[int, str]
"""A tensor: its layer's number, and `kernel`, `sum` (before the activation) or `out`."""
Visit = Callable[[Site, tf.Tensor], tf.Tensor]


class Int8Network:
    """A `Network` that rounds as int8 will. With `raw`, its heads are left as standard logits."""

    def __init__(self, model: YOLOv3, inputs: Sequence[np.ndarray], raw: bool) -> None:
        self.plan, self.weights, self.inputs = model.plan, folded_arrays(model), inputs
        self.in_float: set[int] = set()
        self._gains: dict[int, np.ndarray] = {}
        for index in [] if raw else self.plan.outputs:
            if self.plan.convs[index].activation == "linear":
                kernel, bias = self.weights[index]
                is_box = np.arange(len(bias)) % (5 + len(model.class_names)) < 4
                self._gains[index] = gain = np.where(is_box, _BOX_GAIN, 1).astype(np.float32)
                self.weights[index] = kernel * gain, bias * gain

        extremes = self._extremes(inputs[::2])
        peaks = {i: np.abs(extremes[self._last_site(i)]).max(axis=(0, 1)) for i in self.weights}
        self.weights = equalized(self.plan, self.weights, peaks)
        self.ranges = {
            site: self._range(site, found) for site, found in self._extremes(inputs).items()
        }
        self._ranking: list[int] = []

    def __call__(self, pixels: tf.Tensor) -> list[tf.Tensor]:
        pixels = tf.quantization.fake_quant_with_min_max_args(pixels, 0, 255)
        return self._run(
            pixels, lambda site, x: self.rounded(site, x) if self._is_int8(site) else x
        )

    def spare_most_sensitive(self, share: float) -> int:
        """Leave in float that share of the convolutions whose rounding moves the heads most."""
        self._ranking = self._ranking or self._by_sensitivity()
        self.in_float = set(self._ranking[: max(1, round(share * len(self._ranking)))])
        return len(self.in_float)

    def _run(self, pixels: tf.Tensor, visit: Visit) -> list[tf.Tensor]:
        """Run the network, passing each tensor that int8 rounds through `visit`."""

        def block(index: int, x: tf.Tensor) -> tf.Tensor:
            kernel, bias = self.weights[index]
            x = affine(self.plan, index, visit((index, "kernel"), tf.constant(kernel)), bias, x)
            x, activation = visit((index, "sum"), x), self.plan.convs[index].activation
            return (
                x if activation == "linear" else visit((index, "out"), ACTIVATIONS[activation](x))
            )

        def tap(index: int, x: tf.Tensor) -> tf.Tensor:
            layer = self.plan.layers[index]
            joins = isinstance(layer, Route) and layer.sources[1:]
            computes = isinstance(layer, Shortcut | AvgPool | ScaleChannels)
            return visit((index, "out"), x) if joins or computes else x

        heads = wire(
            self.plan, pixels, {index: partial(block, index) for index in self.weights}, tap
        )
        pairs = zip(self.plan.outputs, heads, strict=True)
        return [head / self._gains[i] if i in self._gains else head for i, head in pairs]

    def _last_site(self, index: int) -> Site:
        return index, "sum" if self.plan.convs[index].activation == "linear" else "out"

    def _is_int8(self, site: Site) -> bool:
        """A float convolution's output is still rounded, unless the next layer is float too."""
        index = site[0]
        if index not in self.in_float:
            return True
        reader_in_float = index + 1 in self.in_float or index in self.plan.outputs
        return site == self._last_site(index) and not reader_in_float

    def _extremes(self, inputs: Sequence[np.ndarray]) -> dict[Site, np.ndarray]:
        """`[photos, 2, channels]` lowest and highest values of each activation."""

        @tf.function(autograph=False)
        def measure(pixels: tf.Tensor) -> dict[Site, tf.Tensor]:
            found = {}

            def note(site: Site, x: tf.Tensor) -> tf.Tensor:
                if site[1] != "kernel":
                    found[site] = tf.stack(
                        [tf.reduce_min(x, (0, 1, 2)), tf.reduce_max(x, (0, 1, 2))]
                    )
                return x

            self._run(tf.cast(pixels, tf.float32), note)
            return found

        results = [measure(pixels[None]) for pixels in progress(inputs, "Calibrating")]
        return {site: np.stack([result[site] for result in results]) for site in results[0]}

    def _range(self, site: Site, extremes: np.ndarray) -> tuple[float, float]:
        """The typical photo's extremes, not the worst photo's: a rare peak may be clipped."""
        low = min(float(np.median(extremes.min(axis=(1, 2)))), 0.0)
        high = max(float(np.median(extremes.max(axis=(1, 2)))), 1e-3)
        if site[0] in self.plan.outputs:
            return -_LOGIT_LIMIT, _LOGIT_LIMIT
        return low, high

    def rounded(self, site: Site, x: tf.Tensor) -> tf.Tensor:
        if site[1] != "kernel":
            return tf.quantization.fake_quant_with_min_max_args(x, *self.ranges[site])
        peak = np.abs(self.weights[site[0]][0]).max(axis=(0, 1, 2)).clip(min=1e-8)
        return tf.quantization.fake_quant_with_min_max_vars_per_channel(
            x, -peak, peak, narrow_range=True
        )

    def _by_sensitivity(self) -> list[int]:
        """Convolutions, by how far their rounding alone moves the heads, to first order."""
        harm: dict[int, float] = defaultdict(float)
        rng = np.random.default_rng(0)
        for pair in rng.integers(len(self.inputs), size=(_SENSITIVITY_PHOTOS // 2, 2)):
            pixels = np.stack([self.inputs[i] for i in pair])  # see `batch_of_one_is_slow`
            tensors: dict[Site, tf.Tensor] = {}
            with tf.GradientTape() as tape:

                def watch(site: Site, x: tf.Tensor, tensors: dict = tensors) -> tf.Tensor:
                    tape.watch(x)
                    return tensors.setdefault(site, x)

                heads = self._run(tf.cast(pixels, tf.float32), watch)
                probe = sum(
                    tf.reduce_sum(tf.sigmoid(h) * rng.choice([-1, 1], h.shape)) for h in heads
                )
            for site, gradient in tape.gradient(
                probe, tensors, unconnected_gradients="zero"
            ).items():
                error = self.rounded(site, tensors[site]) - tensors[site]
                harm[site[0]] += float(tf.reduce_sum(tf.square(gradient * error)))
        return sorted(self.weights, key=lambda index: -harm[index])
