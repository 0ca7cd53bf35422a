"""What a pipeline tells the model that is fitted to it.

A mark is an extra key among the targets. Unlike an attribute, it survives whatever is done to the
`tf.data.Dataset` on its way to `fit`.
"""

from typing import Any

from keras_yolov3.errors import InputError

ONE_LABEL = "one_label"
"""Each object in the data has one label."""
AUGMENTED_UNASKED = "augmented_unasked"
"""The batches are augmented only because they were taken to be for training."""


def label_marks(multi_label: bool) -> tuple[str, ...]:
    return () if multi_label else (ONE_LABEL,)


def target_keys(data: Any) -> set[str]:
    """The keys of a dataset's targets, and none for any other kind of data."""
    match getattr(data, "element_spec", None):
        case [_, dict(targets), *_]:
            return set(targets)
    return set()


def with_plain_twin(augmented: Any, plain: Any) -> Any:
    """The augmented dataset, for which `for_validation` gives the plain one."""
    augmented.plain_twin = plain
    return augmented


def for_validation(data: Any) -> Any:
    """The data, but never augmented unless the user has asked for that."""
    if AUGMENTED_UNASKED not in target_keys(data):
        return data
    if not hasattr(data, "plain_twin"):
        raise InputError(
            "These batches are augmented, so they cannot validate. Pass augment=False to "
            "make_pipeline, or use its result as it is."
        )
    return data.plain_twin
