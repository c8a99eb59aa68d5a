"""KITTI 2D objects: type, truncation, occlusion, angle, box, then seven 3D values."""

from collections.abc import Sequence
from pathlib import Path

from irdc.model.data.files import Tree, numbers, parse_labels, parse_lines
from irdc.model.data.layout import Layout
from irdc.model.data.roles import role
from irdc.model.data.source import Labels, Object, Source, corners

_CLASSES = ("Car", "Pedestrian", "Cyclist")
_TYPES = {*_CLASSES, "Van", "Person_sitting", "Truck", "Tram", "Misc"}
_NEIGHBOURS = {"Van": "Car", "Person_sitting": "Pedestrian"}
_MAX_TRUNCATION = (0.15, 0.3, 0.5)  # Easy, moderate, hard


def _object(line: str) -> Object:
    name, *fields = line.split()
    if len(fields) not in (14, 15):
        raise ValueError(f"expected KITTI's 15 fields, found {len(fields) + 1}")
    truncation, occlusion, _, *box = numbers(fields[:7])
    level = max(int(occlusion), sum(truncation > most for most in _MAX_TRUNCATION))
    return Object(None if name.lower() == "dontcare" else name, corners(*box), level=min(level, 3))


def _benchmark(labels: Labels) -> Labels:
    """Keep the three classes. A van is not a car to be found, but finding it is no error."""
    objects = []
    for found in labels.objects:
        name = found.name and found.name.capitalize()
        if name in _NEIGHBOURS:
            objects.append(found._replace(name=_NEIGHBOURS[name], ignore=True))
        elif name is None or name in _CLASSES:
            objects.append(found._replace(name=name))
    return labels._replace(objects=objects)


def _is_benchmark(layout: Layout) -> bool:
    """Whether these are KITTI's own labels, and not a user's that share some of its class names.

    Only KITTI's measure every object in 3D, and mark the unlabelled ones as DontCare.
    """
    labels = {file: layout.parse(file) for file in layout.files.values()}
    names = {o.name and o.name.capitalize() for each in labels.values() for o in each.objects}
    if not (names - {None} <= _TYPES if None in names else names <= set(_CLASSES)):
        return False
    files = (file for file, each in labels.items() if each.objects)
    heights = (parse_labels(file, lambda line: numbers(line.split()[8:9]))[0] for file in files)
    return any(sum(height) > 0 for each in heights for height in each)


def read(tree: Tree, files: Sequence[Path]) -> Source:
    layout = Layout(tree, files, lambda path: Labels(*parse_labels(path, _object)))
    lists = layout.lists()
    # The withheld test pictures are numbered from 0 as well, so their list names training ones.
    trained = {name for split, p in lists if role(split) == "train" for name in parse_lines(p, str)}
    lists = [
        (split, path)
        for split, path in lists
        if role(split) != "test" or trained.isdisjoint(parse_lines(path, str))
    ]

    if _is_benchmark(layout):
        parse = layout.parse
        layout.parse = lambda path: _benchmark(parse(path))
        return layout.source(lambda _: "kitti", dict(enumerate(_CLASSES, 1)), lists)
    return layout.source(lambda _: "voc12", dict(enumerate(sorted(layout.names()), 1)), lists)
