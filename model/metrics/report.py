"""The result of an evaluation."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irdc.hw.driver.spec import THRESHOLD
from irdc.model.metrics.outcomes import Counts, Curve, Outcomes

Details = dict[str, dict[str, float]]

_HEADINGS = "AP", "objects", "precision", "recall", "F1", "false", "missed", "best threshold"


@dataclass(frozen=True)
class Report:
    """Average precisions run from 0 to 1. A class with nothing to find has none."""

    metric: str
    images: int
    per_class: dict[str, float]
    details: Details  # The benchmark's other figures
    outcomes: Outcomes  # By VOC's matching, whatever the metric
    given_threshold: float | None = None
    left_out: int = 0  # Pictures of the split that were not scored

    @property
    def map(self) -> float:
        return sum(self.per_class.values()) / max(len(self.per_class), 1)

    @property
    def curves(self) -> dict[str, Curve]:
        return self.outcomes.curves

    @cached_property
    def best_threshold(self) -> float | None:
        """The one with the highest F1 over all classes together."""
        return self.outcomes.curve.best_threshold()

    @property
    def threshold(self) -> float:
        """The one at which detections are counted: the given one, or else the best."""
        choices = self.given_threshold, self.best_threshold, THRESHOLD
        return next(choice for choice in choices if choice is not None)

    @property
    def false_positives(self) -> int:
        return self.outcomes.total(self.threshold).false_positives

    @property
    def false_negatives(self) -> int:
        return self.outcomes.total(self.threshold).false_negatives

    @property
    def confusion(self) -> np.ndarray:
        return self.outcomes.confusion(self.threshold)

    def _best_for(self, name: str) -> float | None:
        return self.curves[name].best_threshold() if name in self.curves else None

    def to_json(self) -> str:
        keys = "metric map per_class images left_out details best_threshold threshold"
        counts = self.outcomes.counts(self.threshold)
        return json.dumps(
            {
                **{key: getattr(self, key) for key in keys.split()},
                "iou": self.outcomes.iou,
                **self.outcomes.total(self.threshold).figures(),
                "at_threshold": {
                    name: row.figures() | {"best_threshold": self._best_for(name)}
                    for name, row in counts.items()
                },
                "classes": self.outcomes.classes,
                "confusion": self.confusion.tolist(),
            }
        )

    def __str__(self) -> str:
        def cells(ap: float | None, row: Counts, best: float | None) -> list[str]:
            return [
                "-" if ap is None else f"{ap:.4f}",
                f"{row.objects:,}",
                *(f"{share:.3f}" for share in (row.precision, row.recall, row.f1)),
                *(f"{count:,}" for count in (row.false_positives, row.false_negatives)),
                "-" if best is None else f"{best:g}",
            ]

        total = self.outcomes.total(self.threshold)
        table = [["class", *_HEADINGS]]
        for name, row in self.outcomes.counts(self.threshold).items():
            table.append([name, *cells(self.per_class.get(name), row, self._best_for(name))])
        table.append(["all", *cells(self.map, total, self.best_threshold)])
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in table
        ]

        which = "the best threshold" if self.threshold == self.best_threshold else "threshold"
        lines += [f"Counted at {which}, {self.threshold:g}, and IoU {self.outcomes.iou:g}.", ""]
        width = max(map(len, ["mAP", *self.details]))
        for name, figures in self.details.items():
            values = "  ".join(f"{key} {value:.4f}" for key, value in figures.items())
            lines.append(f"{name:{width}}  {values}")
        left_out = f", {self.left_out:,} left out" if self.left_out else ""
        lines.append(
            f"{'mAP':{width}}  {self.map:.4f}  ({self.metric}, {self.images:,} images{left_out}, "
            f"{total.false_positives:,} false positives, {total.false_negatives:,} false negatives)"
        )
        return "\n".join(lines)
