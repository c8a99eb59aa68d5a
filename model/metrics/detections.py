"""What a detector found in one picture."""

import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.names import some

log = logging.getLogger(__name__)


class Detections(NamedTuple):
    boxes: np.ndarray  # [n, 4]: x1, y1, x2, y2 in the picture's pixels
    scores: np.ndarray  # [n]
    labels: np.ndarray  # [n], indices into the dataset's classes

    def above(self, threshold: float) -> "Detections":
        return Detections(*(column[self.scores >= threshold] for column in self))


def check_shared(names: Collection[str], labels: dict[str, int], classes: Sequence[str]) -> None:
    """Say which of a detector's class names have no label among a dataset's classes."""
    if names and not labels:
        raise IrdcError(
            f"no detected class ({some(names)}) is a class of the dataset ({some(classes)})"
        )
    if foreign := [name for name in names if name not in labels]:
        log.warning("Not scored, as the dataset has no such class: %s", some(foreign))


def collect(found: Sequence, labels: dict[str, int]) -> Detections:
    """Gather objects with `label`, `score` and `box`, less those of other classes."""
    rows = [(*d.box, d.score, labels[d.label]) for d in found if d.label in labels]
    table = np.array(rows, np.float64).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))
