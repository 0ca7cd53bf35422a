"""One class list from the names that annotations use."""

from collections import Counter

from keras_yolov3.architecture.class_names import spelling_key
from keras_yolov3.datasets.annotations import Annotations


def settle_classes(notes: Annotations) -> tuple[tuple[str, ...], dict[str, int]]:
    """The class names, and the label for each spelling in use.

    The dataset's own list comes first, then other names in alphabetical order. A name that is not
    listed joins the class that differs from it only in letter case or spacing; among unlisted
    spellings, the commonest wins.
    """
    listed = list(dict.fromkeys(filter(None, notes.class_names)))
    counts = Counter(row.name for entry in notes.entries for row in entry.rows if row.name)
    unlisted = sorted(counts.keys() - listed, key=lambda name: (-counts[name], name))
    by_key: dict[str, str] = {}
    for name in listed + unlisted:
        by_key.setdefault(spelling_key(name), name)
    meant = {name: by_key[spelling_key(name)] for name in unlisted}
    added = sorted((name for name in unlisted if meant[name] == name), key=spelling_key)
    labels = {name: label for label, name in enumerate(listed + added)}

    unreported = {name for name in unlisted if listed or meant[name] != name}
    for entry in notes.entries if unreported else []:
        for row in entry.rows:
            if (name := row.name) in unreported:
                unreported.remove(name)
                message, action = (
                    (f"{name!r} is not in the class list", "class added")
                    if meant[name] == name
                    else (f"{name!r} is also spelled {meant[name]!r}", f"read as {meant[name]!r}")
                )
                notes.report("class name", entry.file, row.line, message, action)
    return tuple(labels), labels | {name: labels[meant[name]] for name in unlisted}
