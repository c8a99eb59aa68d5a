"""YOLO: a class number, then a box's centre and size or a polygon, as fractions of the picture."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.files import Tree, numbers, parse_labels, parse_lines
from irdc.model.data.layout import Layout
from irdc.model.data.names import class_name
from irdc.model.data.source import Labels, Object, Source, corners
from irdc.model.data.yolo_settings import Settings

MAX_CLASSES = 10_000


def _listed_classes(tree: Tree) -> dict[int, str]:
    files = [p for p in tree.ending(".txt") if p.stem.lower() == "classes"]
    files += tree.ending(".names", ".labels")
    lists = [parse_lines(file, class_name) for file in files]
    names = max(lists, key=len, default=[])
    for file, listed in zip(files, lists, strict=True):
        if listed != names[: len(listed)]:
            raise IrdcError(f"{file} and {files[lists.index(names)]} list different classes")
    return dict(enumerate(names))


def _object(classes: dict[int, str], keypoints: bool, line: str) -> Object:
    number, *values = numbers(line.split())
    if not number.is_integer() or not 0 <= number < MAX_CLASSES:
        raise ValueError(f"class {number:g} is not a whole number from 0 to {MAX_CLASSES - 1:,}")
    if classes and number not in classes:
        raise ValueError(f"class {number:g} has no name: the last named one is {max(classes)}")
    if len(values) in (4, 5) or (keypoints and len(values) > 4):  # A fifth is a track or a score.
        x, y, width, height = values = values[:4]
        box = corners(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    else:
        raise ValueError(
            f"expected a class and 4 numbers or a polygon, found {len(values)} numbers"
        )
    if min(values) < -0.5 or max(values) > 1.5:
        raise ValueError("coordinates must be fractions of the picture's size, from 0 to 1")
    return Object(classes.get(int(number), f"{number:.0f}"), box)


def read(tree: Tree, files: Sequence[Path], settings: Settings | None = None) -> Source:
    if not tree.pictures:
        raise IrdcError(f"{tree.root} holds no pictures, and YOLO labels need their sizes")
    classes = (settings and settings.classes) or _listed_classes(tree)
    row = partial(_object, classes, bool(settings and settings.keypoints))
    layout = Layout(tree, files, lambda p: Labels(*parse_labels(p, row), relative=True), True)
    warnings = list(settings.warnings) if settings else []
    if not classes:
        warnings.append(f"{tree.root} has no data.yaml or classes.txt, so classes go by number")
        classes = {n: str(n) for n in range(max(map(int, layout.names()), default=0) + 1)}
    declared = settings.splits if settings else []
    source = layout.source(lambda _: "voc12", classes, declared or layout.lists(), bool(declared))
    return Source(source.splits, [*warnings, *source.warnings])
