"""What a compiled model remembers of its learning rate, for `Schedule` to find the peak."""

import math
from dataclasses import dataclass


@dataclass
class Rates:
    stock: float | None = None
    """The optimiser's first rate, if Keras chose it and the user did not."""
    scheduled: float | None = None
    """The last that a schedule set, if its `fit` was interrupted or saved part way."""
    replaced: float | None = None
    """The optimiser's own, which that took the place of."""

    def own(self, current: float) -> float:
        """The optimiser's own rate, given the one that it has now."""
        if self.scheduled is None or self.replaced is None:
            return current
        return self.replaced if math.isclose(current, self.scheduled, rel_tol=1e-6) else current
