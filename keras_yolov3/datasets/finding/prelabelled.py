"""What `detect` leaves beside pre-labels, so that their folder loads as a dataset."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from keras_yolov3.errors import InputError
from keras_yolov3.files.output import Output

COCO_FILE = Path("annotations", "instances_prelabels.json")
"""It is read only where there are no other labels."""
PHOTO_LIST = ".photos.json"
"""The photos' paths, from the folder of their labels."""


def listed_photos(folder: Path) -> list[Path]:
    """Those that are still there."""
    if not (path := folder / PHOTO_LIST).is_file():
        return []
    try:
        photos = [
            Path(os.path.normpath(folder.resolve() / p)) for p in json.loads(path.read_bytes())
        ]
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Remove it, and pass --images.") from None
    return list(filter(Path.is_file, photos))


def list_photos(output: Output, photos: Iterable[Path]) -> None:
    """Add those that are outside the folder to its list."""
    folder = output.folder.resolve()
    found = (photo.parent.resolve() / photo.name for photo in photos)
    if outside := {photo for photo in found if not photo.is_relative_to(folder)}:
        paths = [
            Path(os.path.relpath(photo, folder)) if photo.drive == folder.drive else photo
            for photo in sorted(outside.union(listed_photos(folder)))
        ]
        with output.file(output.folder / PHOTO_LIST, extends=True) as draft:
            draft.write_text(json.dumps([path.as_posix() for path in paths], indent=0))
