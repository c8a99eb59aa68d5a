"""PASCAL VOC: an XML file for each picture."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.files import MAX_LABEL_BYTES, Tree, read_bytes
from irdc.model.data.layout import Layout
from irdc.model.data.names import class_name
from irdc.model.data.source import Labels, Object, Source, corners

_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _root(path: Path) -> etree._Element:
    try:
        return etree.fromstring(read_bytes(path, MAX_LABEL_BYTES), _PARSER)
    except etree.XMLSyntaxError as error:
        raise IrdcError(f"{path}, line {error.lineno}: not valid XML: {error.msg}") from None


class _Fault(ValueError):
    def __init__(self, element: etree._Element, problem: object) -> None:
        super().__init__(f"line {element.sourceline}: {problem}")


def _number(element: etree._Element) -> float:
    try:
        if math.isfinite(value := float(element.text or "")):
            return value
    except ValueError:
        pass
    raise _Fault(element, f"<{element.tag}> is {element.text or ''!r}, not a number")


def _object(element: etree._Element) -> Object:
    fields = {child.tag: child for child in element}  # Not those inside a <part>
    name = class_name(fields["name"].text or "") if "name" in fields else ""
    if not name or "bndbox" not in fields:
        raise _Fault(element, f"<object> has no <{'bndbox' if name else 'name'}>")
    box = fields["bndbox"]
    sides = {child.tag: child for child in box}
    try:
        values = [_number(sides[tag]) for tag in _CORNERS]
    except KeyError as error:
        raise _Fault(box, f"<bndbox> has no <{error.args[0]}>") from None
    try:
        x1, y1, x2, y2 = corners(*values)
    except ValueError as error:
        raise _Fault(box, error) from None
    if x1 < x2 and y1 < y2:  # VOC counts from 1 and includes both end pixels.
        x1, y1 = max(x1 - 1, min(x1, 0)), max(y1 - 1, min(y1, 0))
    flag = fields["difficult"].text if "difficult" in fields else None
    difficult = (flag or "").strip().lower() in ("1", "1.0", "true")
    return Object(name, (x1, y1, x2, y2), difficult)


def _parse(path: Path) -> Labels:
    root = _root(path)
    if root.tag != "annotation":
        raise IrdcError(f"{path}, line {root.sourceline}: expected <annotation>, not <{root.tag}>")
    objects, faults = [], []
    for element in root.iterchildren("object"):
        try:
            objects.append(_object(element))
        except _Fault as fault:
            faults.append(f"{path}, {fault}")
    size = {side.tag: side for each in root.iterchildren("size") for side in each if side.text}
    try:
        width, height = (_number(size[tag]) if tag in size else 0 for tag in ("width", "height"))
    except _Fault as fault:
        raise IrdcError(f"{path}, {fault}") from None
    return Labels(objects, faults, (width, height))


def _named_picture(path: Path) -> str:
    try:
        return _root(path).findtext("filename", "").strip()
    except IrdcError:
        return ""


def _metric(pictures: Sequence[Path]) -> str:
    """The challenge moved from 11 recall points to all of them in 2010."""
    return "voc12" if pictures and re.search("VOC201[0-2]", str(pictures[0])) else "voc07"


def read(tree: Tree, files: Sequence[Path]) -> Source:
    layout = Layout(tree, files, _parse, named_picture=_named_picture)
    return layout.source(_metric, dict(enumerate(sorted(layout.names()), 1)), layout.lists())
