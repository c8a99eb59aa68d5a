"""Labelled pictures, in one form whatever the folder's format."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import Picture, read_image
from irdc.model.data.names import match_classes, some

TOP1 = "top1"  # The metric of a classifier's crops

Region = Callable[[int, int], tuple[int, int, int, int]]  # Its corners, for a width and height

_read_whole = lru_cache(maxsize=1)(read_image)  # A picture's crops follow one another.


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """One picture. Boxes are x1, y1, x2, y2 in upright pixels, with (0, 0) at the top left."""

    path: Path
    width: int
    height: int
    boxes: np.ndarray  # float64 [n, 4], none empty
    labels: np.ndarray  # int64 [n], indices into the dataset's classes
    ignore: np.ndarray  # bool [n]: difficult or crowd, so neither to be found nor a false positive
    crowd: np.ndarray  # bool [n]
    regions: np.ndarray  # float64 [m, 4]: areas left unlabelled, for every class
    areas: np.ndarray  # float64 [n]: what COCO's size bands go by
    levels: np.ndarray  # int64 [n]: KITTI's easy (0), moderate, hard or beyond (3), height aside
    id: str  # The `image_id` of COCO results
    corner: tuple[int, int] | None = None  # Where in the file's picture this one is, if a crop
    fingerprint: bytes = b""  # Of the file, if it has been read

    def read(self) -> Picture:
        if self.corner is None:
            return read_image(self.path)
        x, y = self.corner
        return _read_whole(self.path)[y : y + self.height, x : x + self.width].copy()

    def with_objects(self, rows: np.ndarray | slice) -> "Sample":
        fields = ("boxes", "labels", "ignore", "crowd", "areas", "levels")
        return replace(self, **{name: getattr(self, name)[rows] for name in fields})

    def within(self, corners: tuple[int, int, int, int]) -> "Sample":
        """Cut the boxes to a rectangle. An object that is mostly outside need not be found."""
        boxes = self.boxes.clip(corners[:2] * 2, corners[2:] * 2)
        inside, whole = ((each[:, 2:] - each[:, :2]).prod(1) for each in (boxes, self.boxes))
        cut = replace(self, boxes=boxes, ignore=self.ignore | (2 * inside < whole))
        return cut.with_objects(inside > 0)


class LeftOut(NamedTuple):
    path: Path
    id: str
    reason: str


@dataclass(frozen=True, eq=False)
class Dataset:
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    metric: str  # The benchmark's own
    categories: Mapping[int, int] = field(default_factory=dict)  # `category_id` to label, or −1
    left_out: tuple[LeftOut, ...] = ()  # Pictures of the split that are not among the samples

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __getitem__(self, index: int) -> Sample:
        return self.samples[index]

    def digest(self) -> str:
        """It changes with any class, picture or label, but not if the files move or are renamed."""
        parts = (
            [s.fingerprint, *(part.tobytes() for part in (s.boxes, s.labels, s.ignore, s.regions))]
            for s in self
        )
        rows = sorted(b"".join(part) for part in parts)
        return hashlib.sha256(b"".join([repr(self.classes).encode(), *rows])).hexdigest()

    def within(self, region: Region) -> "Dataset":
        return replace(self, samples=tuple(s.within(region(s.width, s.height)) for s in self))

    def with_classes(self, names: Sequence[str]) -> "Dataset":
        """Only these classes, in this order and spelling. Other objects become background."""
        names = tuple(dict.fromkeys(names))
        old = match_classes(names, self.classes)
        if absent := [name for name in names if name not in old]:
            raise IrdcError(f"the data has no class {some(absent)}, only {some(self.classes)}")
        new = np.full(len(self.classes), -1)
        new[[old[name] for name in names]] = range(len(names))
        samples = (replace(sample, labels=new[sample.labels]) for sample in self)
        return replace(
            self,
            classes=names,
            samples=tuple(sample.with_objects(sample.labels >= 0) for sample in samples),
            categories={number: int(new[label]) for number, label in self.categories.items()},
        )
