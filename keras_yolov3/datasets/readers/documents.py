"""Parsing the XML and JSON files that several formats are kept in."""

import codecs
from pathlib import Path
from typing import TypeVar

import msgspec
from lxml import etree

from keras_yolov3.errors import InputError
from keras_yolov3.files.text import MAX_INDEX_BYTES, read_bytes, read_text

Element = etree._Element
Content = TypeVar("Content")


def parse_xml(file: Path, limit: int = MAX_INDEX_BYTES) -> Element:
    """The root, with all tags in lower case and without their namespaces."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(read_bytes(file, limit), parser)
    except etree.XMLSyntaxError as error:
        if "encoding" in error.msg.lower() or "UTF-8" in error.msg:
            raise InputError(
                f"{file} is not UTF-8 text at line {error.lineno}, nor in an encoding that it "
                "declares. Save it as UTF-8."
            ) from None
        raise InputError(f"{file} is not well-formed XML: {error.msg}.") from None
    if next(root.iter(etree.Entity), None) is not None:
        raise InputError(f"{file} uses XML entities, which are never expanded.")
    for element in root.iter():
        if (plain := element.tag.rpartition("}")[2].lower()) != element.tag:
            element.tag = plain
    return root


def line_of(element: Element) -> int | None:
    return element.sourceline  # type: ignore[return-value]


def parse_json(file: Path, kind: type[Content], name: str) -> Content:
    """Only the fields that `kind` has are built. `name` is the format's."""
    try:
        return msgspec.json.decode(
            read_bytes(file).removeprefix(codecs.BOM_UTF8), type=kind, strict=False
        )
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        read_text(file)  # which says so if the encoding is the cause
        raise InputError(f"{file} is not {name} JSON in UTF-8: {error}.") from None
