"""What a format's reader hands over: splits of labels as written, pictures not yet opened."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

Box = tuple[float, float, float, float]

_ROLE = re.compile(r"(?<![a-z])(trainval|train|val|test)(?:ing|id|idation)?(?![a-z])")


def role(name: str) -> str | None:
    """Which of train, val, trainval and test a name such as `valid` or `train2017` means."""
    found = _ROLE.findall(name.lower())
    return found[-1] if found else None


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
    size: tuple[float, float] = (0, 0)  # The width and height that the label file declares
    relative: bool = False  # Boxes are fractions of the picture's size.


class Record(NamedTuple):
    picture: Path  # Absent from the disk if the folder holds labels alone
    id: str
    labels: Labels


class Contents(NamedTuple):
    categories: dict[int, str]
    records: list[Record]


@dataclass(frozen=True)
class Split:
    name: str  # Empty for the pictures that belong to no split
    metric: str
    read: Callable[[], Contents]
    labelled: bool = True

    @property
    def role(self) -> str | None:
        return role(self.name)


@lru_cache(maxsize=4096)
def _affinity(folder: tuple[str, ...], referrer: tuple[str, ...], split: str) -> tuple[int, bool]:
    """How deep two folders' paths agree, and whether the rest of the first names that split."""
    shared = len(list(takewhile(bool, map(eq, folder, referrer))))
    return shared, role(split) in map(role, folder[shared:])


def nearest(candidates: Sequence[Path], name: str, referrer: Path, split: str) -> int:
    """Of pictures that share a name, the one that a file of that split means."""
    if len(candidates) == 1:
        return 0
    folder = referrer.parts[:-1]
    ranks = [(_affinity(p.parts[:-1], folder, split), name.endswith(p.name)) for p in candidates]
    return ranks.index(max(ranks))
