"""What became of every image and label file that was seen."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from keras_yolov3.datasets.annotations import Annotations, Entry
from keras_yolov3.datasets.dataset import Tally
from keras_yolov3.datasets.finding.source import Source, by_folder, is_image, listing
from keras_yolov3.errors import listed


def account(source: Source, notes: Annotations, kept: Collection[Entry]) -> dict[str, Tally]:
    """Count the files, note where the photos were, and report what nothing else has.

    An index file is one of perhaps many for its photos, so there the rest are only counted.
    """
    named = {entry.image for entry in notes.entries if isinstance(entry.image, Path)}
    homes = by_folder(named)
    seen = named | set(_other_photos(source, homes))
    stray = seen - named - notes.explained
    unread = notes.label_files - {entry.file for entry in notes.entries} - notes.explained
    if source.is_folder:
        _report("unlabelled image", stray, homes, "no label that was read names", notes)
        _report("unused file", unread, (), "no split has the image of", notes)
    if homes:
        folders = listed(sorted(map(source.shown, homes)), 3)
        notes.choices.append(f"The images are in {folders}.")
    used = {entry.image for entry in kept if isinstance(entry.image, Path)}
    labels = notes.label_files & {entry.file for entry in kept}
    return {
        "images": Tally(len(used), len(seen - stray - used), len(stray)),
        "labels": Tally(len(labels), len(notes.label_files - unread - labels), len(unread)),
    }


def _other_photos(source: Source, homes: Mapping[Path, list[Path]]) -> Iterator[Path]:
    """Those in the dataset's folder, and those beside the ones that it uses elsewhere."""
    yield from source.photos if source.is_folder else []
    for home, named in homes.items():
        if not (source.is_folder and home.is_relative_to(source.images or source.root)):
            names = {item.name for item in listing(home) if item.is_file()}
            others = names - {photo.name for photo in named}
            yield from (home / name for name in others if is_image(name))


def _report(
    kind: str, files: set[Path], in_use: Collection[Path], flaw: str, notes: Annotations
) -> None:
    """A problem for each file beside those in use, and one for each other folder."""
    for folder, members in by_folder(sorted(files)).items():
        if folder in in_use or len(members) == 1:
            for file in members:
                notes.report(kind, file, None, f"{flaw} it", "left out")
        else:
            names = listed([file.name for file in members], 3)
            notes.report(kind, folder, None, f"{flaw} {names}", "left out")
