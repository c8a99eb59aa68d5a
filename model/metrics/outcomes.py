"""Which detections are right, and what follows for each score threshold."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irdc.model.metrics.matching import Boxes, assign, group, overlaps


class Counts(NamedTuple):
    true_positives: int
    false_positives: int
    false_negatives: int

    @property
    def objects(self) -> int:
        return self.true_positives + self.false_negatives

    @property
    def precision(self) -> float:
        return self.true_positives / max(self.true_positives + self.false_positives, 1)

    @property
    def recall(self) -> float:
        return self.true_positives / max(self.objects, 1)

    @property
    def f1(self) -> float:
        return 2 * self.true_positives / max(self.true_positives + sum(self), 1)

    def figures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("precision", "recall", "f1", *self._fields)}


class Curve(NamedTuple):
    """Precision and recall as the score threshold falls."""

    recall: np.ndarray
    precision: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, true: np.ndarray, scores: np.ndarray, objects: int) -> "Curve":
        """From whether each detection, best first, is a true positive."""
        found = np.cumsum(true)
        return cls(found / objects, found / np.arange(1, len(true) + 1), scores)

    def area(self) -> float:
        return float(envelope(self.precision) @ np.diff(self.recall, prepend=0))

    def eleven_point(self) -> float:
        points = np.searchsorted(self.recall, np.arange(11) / 10)
        return float(np.append(envelope(self.precision), 0)[points].mean())

    def f1(self) -> np.ndarray:
        return 2 * self.precision * self.recall / (self.precision + self.recall).clip(1e-12)

    def best_threshold(self) -> float | None:
        """A short number that gives the highest F1. There is none if nothing was found."""
        f1 = self.f1()
        f1[:-1][self.scores[1:] == self.scores[:-1]] = 0  # No threshold parts equal scores.
        if not f1.any():
            return None
        last = int(f1.argmax())
        kept = float(self.scores[last])
        if last + 1 == len(f1):  # Nothing is known about lower scores.
            return min(kept, math.floor(100 * kept) / 100 or kept)
        dropped = float(self.scores[last + 1])
        middles = (round((kept + dropped) / 2, digits) for digits in range(2, 12))
        return next((middle for middle in middles if dropped < middle < kept), kept)


def envelope(precision: np.ndarray) -> np.ndarray:
    """The best precision at this recall or any higher one."""
    return np.maximum.accumulate(precision[::-1])[::-1]


@dataclass(frozen=True)
class Outcomes:
    """The detections that count, best first, and the objects that were to be found."""

    classes: tuple[str, ...]
    iou: float
    found: Boxes
    scores: np.ndarray
    claims: np.ndarray  # The object that each detection found, or −1
    truth: Boxes

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """For each class that has objects."""
        wanted = np.bincount(self.truth.labels, minlength=len(self.classes))
        return {
            self.classes[label]: Curve.of(self.claims[rows] >= 0, self.scores[rows], wanted[label])
            for label, rows in enumerate(group(self.found.labels, len(self.classes)))
            if wanted[label]
        }

    @cached_property
    def curve(self) -> Curve:
        """For all classes together."""
        return Curve.of(self.claims >= 0, self.scores, len(self.truth.labels))

    def counts(self, threshold: float) -> dict[str, Counts]:
        """For each class that has objects or detections."""
        kept = self.scores >= threshold
        right, given, wanted = (
            np.bincount(labels, minlength=len(self.classes)).tolist()
            for labels in (
                self.found.labels[kept & (self.claims >= 0)],
                self.found.labels[kept],
                self.truth.labels,
            )
        )
        rows = zip(self.classes, right, given, wanted, strict=True)
        return {name: Counts(r, g - r, w - r) for name, r, g, w in rows if g or w}

    def total(self, threshold: float) -> Counts:
        return Counts(*map(sum, zip(*self.counts(threshold).values(), strict=True)))

    def confusion(self, threshold: float) -> np.ndarray:
        """[true class, detected class]. The last row is background, and the last column missed.

        A false positive that overlaps a missed object of another class is that object, mistaken.
        """
        kept = self.scores >= threshold
        found, claims = self.found.take(kept), self.claims[kept]
        false = np.flatnonzero(claims < 0)
        missed = np.setdiff1d(np.arange(len(self.truth.labels)), claims)
        wrong, lost = found.take(false), self.truth.take(missed)
        rows, objects, overlap = overlaps(wrong, lost, self.iou, any_class=True)
        order = np.lexsort((-overlap, rows))
        rows, objects = rows[order], objects[order]
        other = (wrong.labels[rows] != lost.labels[objects]).astype(np.int64)
        taken = assign(rows, objects, other) > 0
        claims[false[rows[taken]]] = missed[objects[taken]]

        nothing = len(self.classes)
        table = np.zeros((nothing + 1, nothing + 1), np.int64)
        np.add.at(table, (np.append(self.truth.labels, nothing)[claims], found.labels), 1)
        unfound = np.delete(lost.labels, objects[taken])
        table[:, nothing] = np.bincount(unfound, minlength=nothing + 1)
        return table
