"""A classifier's accuracy and confusion matrix."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.dataset import TOP1, Dataset
from irdc.model.metrics.detections import Detections

MOST_PRINTED = 20  # classes whose matrix is still printed


@dataclass(frozen=True)
class Confusion:
    classes: tuple[str, ...]
    counts: np.ndarray  # [true class, predicted class]
    totals: np.ndarray  # Of each true class, with those given a class that the dataset lacks
    left_out: int = 0  # Pictures of the split that were not scored

    @classmethod
    def of(cls, dataset: Dataset, detections: Sequence[Detections]) -> "Confusion":
        if not len(dataset):
            raise IrdcError("the split has no objects to classify")
        count = len(dataset.classes)
        table = np.zeros((count, count + 1), np.int64)
        for sample, found in zip(dataset, detections, strict=True):
            best = found.labels[found.scores.argmax()] if len(found.labels) else count
            table[sample.labels[0], best] += 1
        return cls(dataset.classes, table[:, :count], table.sum(1), len(dataset.left_out))

    @property
    def images(self) -> int:
        return int(self.totals.sum())

    @property
    def map(self) -> float:
        """Top-1 accuracy, under the name that a detector's figure has."""
        return float(self.counts.trace() / self.images)

    @property
    def per_class(self) -> dict[str, float]:
        rows = zip(self.classes, self.counts.diagonal().tolist(), self.totals.tolist(), strict=True)
        return {name: right / total for name, right, total in rows if total}

    def to_json(self) -> str:
        keys = "map", "per_class", "images", "left_out", "classes"
        figures = {key: getattr(self, key) for key in keys}
        return json.dumps({"metric": TOP1, **figures, "confusion": self.counts.tolist()})

    def __str__(self) -> str:
        width, shares = max(map(len, ["top-1", *self.classes])), self.per_class
        lines = []
        for name, row in zip(self.classes, self.counts, strict=True):
            share = f"{shares[name]:.4f}" if name in shares else "     -"
            cells = "".join(f"{count:7}" for count in row) if len(row) <= MOST_PRINTED else ""
            lines.append(f"{name:{width}}  {share}{cells}")
        return "\n".join([*lines, f"{'top-1':{width}}  {self.map:.4f}  ({self.images:,} images)"])
