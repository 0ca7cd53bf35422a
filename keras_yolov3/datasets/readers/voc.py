"""Pascal VOC: one XML file an image. Corners are taken as written, with no shift of one pixel."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml.ElementTree import DefusedXMLParser, ParseError

from keras_yolov3.datasets.readers.annotations import CORNERS, Annotations, Entry, stated_size
from keras_yolov3.datasets.readers.class_lists import listed_classes
from keras_yolov3.datasets.readers.source import Source, is_image, name_key
from keras_yolov3.errors import InputError
from keras_yolov3.files.text import MAX_LABEL_BYTES, read_bytes, read_lines

_LISTS = {"train": "train", "trainval": "train", "val": "val", "valid": "val", "test": "test"}


def find(source: Source) -> list[Path]:
    return source.select([".xml"])


def read(files: list[Path], source: Source, notes: Annotations) -> None:
    notes.class_names += listed_classes(source)
    folders = defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    for folder, members in folders.items():
        pairs = _listed(members, folder.parent / "ImageSets" / "Main", notes)
        for file, split in pairs or [(m, source.split_of(folder) or "train") for m in members]:
            try:
                root = _parse(file)
            except InputError as error:
                notes.bad_file(file, error)
            else:
                notes.entries.append(_entry(root, file, split, source, notes))


def _listed(files: list[Path], lists: Path, notes: Annotations) -> list[tuple[Path, str]]:
    """The files that the devkit's lists name, with their splits."""
    by_stem = {name_key(file.stem): file for file in files}
    pairs: dict[tuple[Path, str], None] = {}
    # `trainval` comes last, and adds to `train` only what no other list has.
    for listing in sorted(lists.glob("*.txt"), key=lambda path: path.stem.lower() == "trainval"):
        if not (split := _LISTS.get(listing.stem.lower())):
            continue
        taken = {file for file, _ in pairs} if listing.stem.lower() == "trainval" else set()
        for line, name in read_lines(listing):
            file = by_stem.get(name_key(Path(name).stem if is_image(Path(name)) else name))
            if not file:
                message = f"{name!r} has no XML file"
                notes.report("missing labels", listing, line, message, "image left out")
            elif file not in taken:
                pairs[file, split] = None
    for file in sorted(set(files) - {file for file, _ in pairs}) if pairs else []:
        notes.report("unused file", file, None, f"no list in {lists} names it", "image left out")
    return list(pairs)


def _parse(file: Path) -> Element:
    """The XML tree, with tags in lower case and each element's line as its attribute `line`."""

    def element(tag: str, _: object) -> Element:
        return Element(tag.rpartition("}")[2].lower(), line=str(expat.CurrentLineNumber))

    parser = DefusedXMLParser(target=TreeBuilder(element_factory=element))
    expat = parser.parser
    content = read_bytes(file, MAX_LABEL_BYTES)
    try:
        parser.feed(content)
        root = parser.close()
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} is not plain, well-formed XML: {error}.") from None
    if root.tag != "annotation":
        raise InputError(f"{file} starts with <{root.tag}>, not Pascal VOC's <annotation>.")
    return root


def _entry(root: Element, file: Path, split: str, source: Source, notes: Annotations) -> Entry:
    rows = []
    for item in root.findall("object"):  # Not `iter`: an object's parts are no objects.
        line, name = int(item.attrib["line"]), item.findtext("name", "").strip()
        corners = [item.findtext(f"bndbox/{corner}", "").strip() for corner in CORNERS]
        difficult = item.findtext("difficult", "").strip().lower() in ("1", "true")
        rows += notes.parsed(name, corners, file, line, difficult)
    # Files get renamed in pairs, so the XML file's own name is surer than its <filename>.
    written = root.findtext("filename", "").strip()
    own = file.stem + Path(written).suffix if is_image(Path(written)) else file.stem
    image = source.find_own_image(own, file) or source.find_own_image(written, file)
    size = stated_size(root.findtext("size/height"), root.findtext("size/width"))
    return Entry(file, split, written or own, image, rows, size)
