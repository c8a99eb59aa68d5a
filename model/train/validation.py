"""Validating a run as it trains: choosing its best checkpoint, and keeping its record."""

import csv
import io
import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from irdc.hw.driver.detector import Detector
from irdc.hw.driver.spec import THRESHOLD
from irdc.hw.driver.tiles import Tiling
from irdc.model import checkpoint
from irdc.model.atomic import write_atomically
from irdc.model.catalog import BEST
from irdc.model.data import Dataset
from irdc.model.metrics import Detections, Report, assess, plots
from irdc.model.metrics.inference import BENCHMARK, detect_all
from irdc.model.metrics.top1 import Confusion
from irdc.model.networks.engine import TorchEngine
from irdc.model.networks.model import DetectionModel
from irdc.model.train.machine import Machine

LOWEST_SCORE, SELECTION = 0.02, replace(BENCHMARK, limit=100)
DRAWING_SECONDS = 60  # Plots take a second or two, so a short run draws them only at its end.
_SCORES = "best", "peak", "floor"


class Choice:
    """Which checkpoint is the best.

    A later one has trained for longer, so it wins unless it scores clearly below the peak: by more
    than 0.5/√n, the largest standard error of a share of the n validation objects. It must also
    reach the score of the weights that the run started from.
    """

    def __init__(self, objects: int, best: float = -1, peak: float = -1, floor: float = -1) -> None:
        self.noise = 0.5 / math.sqrt(max(objects, 1))
        self.best, self.peak, self.floor = best, max(peak, best), floor

    def takes(self, score: float, untrained: bool) -> bool:
        self.floor = score if untrained else self.floor
        self.peak = max(self.peak, score)
        if taken := score >= max(self.peak - self.noise, self.floor):
            self.best = score
        return taken


class Validator:
    def __init__(
        self, network: DetectionModel, dataset: Dataset, folder: Path, machine: Machine
    ) -> None:
        self.network, self.dataset, self.folder, self.machine = network, dataset, folder, machine
        self.objects = sum(int((~sample.ignore).sum()) for sample in dataset)
        self.choice = Choice(self.objects)
        self.history: list[dict[str, float]] = []
        self._undrawn: tuple[Report | Confusion, list[Detections]] | None = None
        self._drawn = time.monotonic()

    def state(self) -> dict[str, Any]:
        scores = {name: getattr(self.choice, name) for name in _SCORES}
        return {**scores, "history": self.history}

    def restore(self, state: dict[str, Any], comparable: bool) -> None:
        """The old scores count only if they are `comparable` with those to come."""
        self.history = state["history"]
        if comparable:
            scores = {name: state[name] for name in _SCORES if name in state}
            self.choice = Choice(self.objects, **scores)

    def __call__(self, row: dict[str, float], eligible: bool, last: bool) -> None:
        """Score the network, add that to the `row` of losses, and save it if it is the best."""
        network = self.network
        detector = Detector(TorchEngine(network, self.machine.dtype))
        tiling = Tiling(tile=network.recipe.augment.tiles > 0)
        found = detect_all(detector, self.dataset, LOWEST_SCORE, SELECTION, tiling)
        report = assess(self.dataset, found)
        row = {**row, "map": round(report.map, 4)}
        if isinstance(report, Report):
            row["threshold"] = report.threshold
        self.history.append(row)
        self.machine.say("  ".join(f"{name} {value}" for name, value in row.items()))

        if eligible and self.choice.takes(report.map, untrained=not row["images"]):
            network.spec = replace(network.spec, threshold=row.get("threshold", THRESHOLD))
            checkpoint.save_detector(network, self.folder / BEST)
            self._undrawn = report, found
        if row["images"]:
            self._write_table()
            if last or time.monotonic() > self._drawn + DRAWING_SECONDS:
                self._draw()

    def _write_table(self) -> None:
        table = io.StringIO()
        columns = {name: 0 for row in reversed(self.history) for name in row}
        writer = csv.DictWriter(table, columns)
        writer.writeheader()
        writer.writerows(self.history)
        write_atomically(self.folder / "metrics.csv", table.getvalue().encode())

    def _draw(self) -> None:
        figures = {"loss.png": plots.losses(self.history)}
        if self._undrawn:
            report, found = self._undrawn
            figures |= plots.of_report(report)
            figures["samples.jpg"] = plots.samples(self.dataset, found, self.network.spec.threshold)
        for name, figure in figures.items():
            figure.savefig(content := io.BytesIO(), format=name.rpartition(".")[2])
            write_atomically(self.folder / name, content.getvalue())
        self._undrawn, self._drawn = None, time.monotonic()
