"""COCO: a JSON file for each split."""

import mmap
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.files import Tree, read_json
from irdc.model.data.locating import PictureIndex
from irdc.model.data.names import class_name
from irdc.model.data.roles import role, split_folders, split_names
from irdc.model.data.source import Box, Contents, Labels, Object, Record, Source, Split, corners

_OTHER_TASKS = ("captions", "image_info", "panoptic", "person_keypoints", "stuff")


class _Image(Struct, gc=False):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(Struct, gc=False):
    image_id: int | str
    category_id: int | None = None
    bbox: tuple[float | None, ...] | None = None
    segmentation: Raw = Raw(b"null")  # Decoded only where there is no box
    area: float | None = None
    iscrowd: bool | float | None = None
    ignore: bool | float | None = None

    def box(self) -> Box:
        if not self.bbox:
            try:
                points = [v for p in msgspec.json.decode(self.segmentation) for v in map(float, p)]
                return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])
            except (TypeError, ValueError):
                raise ValueError("there is neither a box nor a polygon") from None
        try:
            x, y, width, height = self.bbox
            right, bottom = x + width, y + height  # type: ignore[operator]
        except (TypeError, ValueError):
            raise ValueError("a box is four numbers") from None
        return corners(x, y, right, bottom)  # type: ignore[arg-type]


class _Category(Struct, gc=False):
    id: int
    name: str
    supercategory: str | None = None


class _File(Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]

    def classes(self) -> dict[int, str]:
        """Roboflow lists the project itself as a category, the parent of the real ones."""
        used = {found.category_id for found in self.annotations}
        parents = {c.supercategory for c in self.categories}
        return {
            c.id: class_name(c.name) or str(c.id)
            for c in sorted(self.categories, key=lambda c: c.id)
            if c.supercategory != "none" or c.name not in parents or c.id in used
        }


def _holds(path: Path, *keys: bytes) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return all(data.find(key) >= 0 for key in keys)


def find(tree: Tree) -> list[Path]:
    return [
        path
        for path in tree.ending(".json")
        if path.name.startswith(("instances", "_annotations"))
        or (not path.name.startswith(_OTHER_TASKS) and _holds(path, b'"annotations"', b'"images"'))
    ]


def _labels(path: Path, file: _File, names: dict[int, str]) -> tuple[dict[str, Labels], list[str]]:
    """Each image's labels by its id, and the faults of annotations that belong to none."""
    labels = {str(i.id): Labels([], (), (i.width or 0, i.height or 0)) for i in file.images}
    if len(labels) < len(file.images):
        raise IrdcError(f"{path}: two images have the same id")
    if len({(c.id, c.name) for c in file.categories}) > len({c.id for c in file.categories}):
        raise IrdcError(f"{path}: two categories have the same id")
    strays = []
    for number, found in enumerate(file.annotations):
        own, key = labels.get(str(found.image_id)), ""
        try:
            if own is None:
                raise ValueError(f"no image has the id {found.image_id}")
            if found.category_id is None or found.category_id not in names:
                raise ValueError(f"no category has the id {found.category_id}")
            key, flags = ".bbox", (bool(found.ignore), bool(found.iscrowd))
            own.objects.append(
                Object(names[found.category_id], found.box(), *flags, 0, found.area or -1)
            )
        except ValueError as error:
            fault = f"{path}: {error} - at `$.annotations[{number}]{key}`"
            if own is None:
                strays.append(fault)
            else:
                labels[str(found.image_id)] = own._replace(faults=[*own.faults[:99], fault])
    return labels, strays


def _contents(
    tree: Tree, index: Callable[[], PictureIndex], path: Path, split: str | None
) -> Contents:
    file = read_json(path, _File)
    names = file.classes()
    labels, strays = _labels(path, file, names)
    # COCO breaks ties between scores in the order of the ids.
    images = sorted(file.images, key=lambda i: (isinstance(i.id, str), i.id))
    located = index().locate([image.file_name for image in images], path, split)
    claims = Counter(found[0] for found in located if len(found) == 1)
    records = []
    for image, found in zip(images, located, strict=True):
        pictures, own = [tree.pictures[i] for i in found], labels[str(image.id)]
        picture = pictures[0] if len(found) == 1 else path.parent / image.file_name
        if len(found) > 1:
            own = Labels([], [f"{path}: {image.file_name} could be {pictures[0]} or {pictures[1]}"])
        elif found and claims[found[0]] > 1:
            own = Labels([], [f"{path}: more than one of its images is {picture}"])
        records.append(Record(picture, str(image.id), own))
    return Contents(names, records, strays)


def read(tree: Tree, files: Sequence[Path]) -> Source:
    index = cache(lambda: PictureIndex(tree.pictures))
    every = [path for path in tree.ending(".json") if not path.name.startswith(_OTHER_TASKS)]
    beside = cache(lambda folder: split_names([p.stem for p in every if p.parent == folder]))
    folders = split_folders(map(tree.home, [*every, *files, *tree.pictures]))
    splits = []
    for path in files:
        name, kind = path.stem.removeprefix("instances_"), None
        if path.stem in beside(path.parent) or path.stem.startswith("instances_"):
            kind = role(name)
        if not kind and (folder := folders.get(tree.home(path))):
            name, kind = folder[-1], role(folder[-1])
        contents = cache(partial(_contents, tree, index, path, kind))
        labelled = kind != "test" or _holds(path, b'"bbox"')
        splits.append(Split.of(name, kind, "coco", contents, labelled))
    return Source(splits)
