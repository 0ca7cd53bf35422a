"""What a model must carry beside its weights to be complete, in every format."""

import msgspec

from keras_yolov3.errors import InputError, check_format_version
from keras_yolov3.geometry.resize import ResizeMode, Size

FORMAT_VERSION = 2
"""Version 1 has no `multi_label` or `threshold`, and means their defaults.
Its models are unfrozen float32."""

KEEP_SCORE = 0.005
"""Exports and evaluation keep every score over this."""
SHOW_SCORE = 0.25
"""The threshold of a model for which none was chosen."""
SUPPRESSION_IOU = 0.45
REPEAT_IOU = 0.65
"""Boxes of different classes that overlap by more than this are on one object."""
MAX_DETECTIONS = 100

FILTER_FIELDS = "score", "iou", "max_detections", "multi_label"
"""The fields of `Spec` that choose among a network's boxes."""


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    """A model's classes, input and anchors, and how its detections are filtered."""

    format_version: int = FORMAT_VERSION
    class_names: tuple[str, ...]
    size: Size
    resize: ResizeMode
    anchors: tuple[tuple[float, float], ...]
    """Widths and heights in input pixels."""
    masks: tuple[tuple[int, ...], ...]
    """For each head, the indices of its anchors. An anchor may be in two heads, or in none."""
    score: float = KEEP_SCORE
    """No lower score leaves the network."""
    threshold: float = SHOW_SCORE
    """`Detector` and `detect` report scores over this, unless they are told otherwise."""
    iou: float = SUPPRESSION_IOU
    max_detections: int = MAX_DETECTIONS
    multi_label: bool = True
    """Whether an object may be reported under several classes, or only under its best."""

    def __post_init__(self) -> None:
        if not self.class_names or len(set(self.class_names)) < len(self.class_names):
            raise InputError(f"Expected distinct class names, got {list(self.class_names)}.")
        for name in "score", "threshold", "iou":
            if not 0 <= (value := getattr(self, name)) <= 1:
                raise InputError(f"Expected {name} from 0 to 1, got {value}.")
        if not 0 < self.max_detections <= 100_000:
            raise InputError(f"Expected 1 to 100,000 detections, got {self.max_detections}.")

    @property
    def repeat_iou(self) -> float:
        """Without `multi_label`, suppression across classes is at this overlap."""
        return max(self.iou, REPEAT_IOU)

    def changed(self, **changes: object) -> "Spec":
        """A validated copy with those changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        return Spec.from_dict(msgspec.to_builtins(self) | given, "The model")

    @classmethod
    def from_dict(cls, stored: dict, source: object) -> "Spec":
        check_format_version(source, stored.get("format_version"), FORMAT_VERSION)
        try:
            return msgspec.convert(stored | {"format_version": FORMAT_VERSION}, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"{source}: {error}") from None

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)
