"""Labelled pictures, in one form whatever the folder's format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import Picture, read_image
from irdc.model.data.names import match_classes, some

TOP1 = "top1"  # The metric of a classifier's crops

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
