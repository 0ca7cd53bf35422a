"""What the figures suggest doing next."""

from collections.abc import Iterator

import numpy as np

from keras_yolov3.errors import listed
from keras_yolov3.evaluation.confusion import rates
from keras_yolov3.evaluation.scoring import Scoring
from keras_yolov3.evaluation.threshold import THRESHOLDS

ERRORS = {
    "class": ("Wrong classes", "Add photos of the classes that are confused, or merge them."),
    "box": ("Loose boxes", "Train longer or at a larger size, and see that labels are tight."),
    "both": ("Wrong and loose", "Train longer, or on more photos."),
    "repeat": ("Repeats", "Suppress at a lower --iou."),
    "background": (
        "Background",
        "Look for missing labels with inspect --model, and add photos that have no objects.",
    ),
    "miss": ("Misses", "Add photos of such objects, or train at a larger size."),
}
"""For each of TIDE's kinds, its name and what helps."""

_NOTABLE = 0.02
_FEW_OBJECTS = 10


def advice(scoring: Scoring, errors: dict[str, tuple[int, float]], margin: float) -> Iterator[str]:
    """Sentences, from TIDE's `errors` and the `margin` of AP."""
    metrics, names = scoring.metrics, scoring.split.class_names
    for kind, (_, lost) in sorted(errors.items(), key=lambda item: -item[1][1])[:2]:
        if lost >= _NOTABLE:
            yield f"{ERRORS[kind][0]}: {lost:.2f} of AP50 is lost. {ERRORS[kind][1]}"

    best = scoring.best_threshold
    f1 = rates(scoring.counts_by_threshold[np.searchsorted(THRESHOLDS, best)].sum(axis=0))[2]
    if f1 >= metrics.f1 + _NOTABLE:
        yield (
            f"A threshold of {best:g} would give F1 {f1:.2f} on these photos. Use it as "
            "detect --score, or store it with export --threshold."
        )
    if unseen := [name for name, own in metrics.per_class.items() if not own["recall_at_score"]]:
        yield f"Nothing is found of {listed(unseen)} at this threshold. Add photos of them."
    if metrics.ap_small is not None and 2 * metrics.ap_small < (metrics.ap_large or 0):
        yield "Small objects have under half the AP of large ones. Try a larger --size, or --tile."

    objects = scoring.confusion.counts[:, 2]
    if rare := [name for name, n in zip(names, objects, strict=True) if 0 < n < _FEW_OBJECTS]:
        yield f"Under {_FEW_OBJECTS} objects stand for {listed(rare)}, so those figures are rough."
    if margin >= _NOTABLE:
        yield f"Other photos could move AP by {margin:.2f}. Four times as many would halve that."
