"""What a format's reader hands over: splits of labels as written, pictures not yet opened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

Box = tuple[float, float, float, float]


def corners(x1: float, y1: float, x2: float, y2: float) -> Box:
    if not (x1 <= x2 and y1 <= y2):
        raise ValueError("the box has a negative width or height")
    return x1, y1, x2, y2


class Object(NamedTuple):
    name: str | None  # None marks a region that was left unlabelled.
    box: Box
    ignore: bool = False
    crowd: bool = False
    level: int = 0
    area: float = -1  # Negative for the box's own


class Labels(NamedTuple):
    """The labels of one picture."""

    objects: list[Object]
    faults: Sequence[str] = ()  # A message for each label that could not be read
    size: tuple[float, float] = (0, 0)  # The width and height that the label file declares
    relative: bool = False  # Boxes are fractions of the picture's size.


UNLABELLED = Labels([])  # Of a picture that has no label file


class Record(NamedTuple):
    picture: Path  # Absent from the disk if the folder holds labels alone
    id: str
    labels: Labels


class Contents(NamedTuple):
    categories: dict[int, str]
    records: list[Record]
    faults: Sequence[str] = ()  # Of labels that belong to no record


@dataclass(frozen=True, eq=False)
class Split:
    name: str  # Empty for the pictures that belong to no split
    role: str | None  # train, val, trainval or test
    metric: str
    read: Callable[[], Contents]
    pictures: Callable[[], Sequence[Path]]  # Often quicker than `read`
    labelled: bool = True

    @classmethod
    def of(
        cls,
        name: str,
        role: str | None,
        metric: str,
        read: Callable[[], Contents],
        labelled: bool = True,
    ) -> "Split":
        return cls(name, role, metric, read, lambda: [r.picture for r in read().records], labelled)


class Source(NamedTuple):
    """One dataset."""

    splits: list[Split]
    warnings: Sequence[str] = ()
