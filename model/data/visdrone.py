"""VisDrone-DET: left, top, width, height, whether it counts, category, truncation, occlusion."""

import re
from collections.abc import Sequence
from pathlib import Path

from irdc.model.data.files import Tree, numbers, parse_labels
from irdc.model.data.layout import Layout
from irdc.model.data.source import Labels, Object, Source, corners

_CLASSES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor"
_CATEGORIES = dict(enumerate(_CLASSES.split(), 1))  # 0 is an ignored region.
_OTHERS = 11


def _object(line: str) -> Object | None:
    fields = re.split("[,;]", line.replace('"', "").rstrip(",; "))  # As a spreadsheet saves it too
    if fields == [""]:
        return None
    if len(fields) != 8:
        raise ValueError(f"expected VisDrone's 8 comma-separated fields, found {len(fields)}")
    x, y, width, height, counts, category = numbers(fields[:6])
    if category not in range(_OTHERS + 1):
        raise ValueError(f"category {category:g} is not one of 0 to {_OTHERS}")
    if category == _OTHERS:
        return None
    return Object(_CATEGORIES.get(int(category)), corners(x, y, x + width, y + height), not counts)


def _parse(path: Path) -> Labels:
    objects, faults = parse_labels(path, _object)
    return Labels(list(filter(None, objects)), faults)


def read(tree: Tree, files: Sequence[Path]) -> Source:
    layout = Layout(tree, files, _parse)
    return layout.source(lambda _: "visdrone", _CATEGORIES, layout.lists())
