"""The training loop."""

import csv
import io
import time
from collections import Counter
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from irdc.hw.driver.detector import Detector as Driver
from irdc.hw.driver.errors import IrdcError
from irdc.model import checkpoint
from irdc.model.atomic import write_atomically
from irdc.model.catalog import BEST, LAST
from irdc.model.data import Dataset
from irdc.model.metrics import Report, assess, plots
from irdc.model.metrics.inference import detect_all
from irdc.model.networks.engine import TorchEngine
from irdc.model.networks.model import DetectionModel
from irdc.model.quantisers import set_progress
from irdc.model.train.loader import Batches
from irdc.model.train.machine import Machine
from irdc.model.train.objective import Objective
from irdc.model.train.optimiser import Optimiser
from irdc.model.train.tasks.base import Truth

CHECKPOINT_SECONDS = 60
CALIBRATION_BATCHES = 32
LOWEST_SCORE, MOST_BOXES = 0.02, 100  # In validation


def softness(progress: float, span: tuple[float, float]) -> float:
    """1 until the span starts, falling linearly to 0 at its end."""
    start, end = span
    return 0 if progress >= end else 1 if progress <= start else (end - progress) / (end - start)


class Trainer:
    def __init__(
        self,
        network: DetectionModel,
        teacher: DetectionModel | None,
        training: Dataset,
        validation: Dataset,
        folder: Path,
        machine: Machine,
    ) -> None:
        self.network, self.recipe = network, network.recipe
        self.validation, self.folder, self.machine = validation, folder, machine
        self.objective = Objective(network, teacher, machine)
        self.learner = self.objective.learner
        self.optimiser = Optimiser(
            self.learner, self.learner.latent, self.recipe.optimiser, machine.dtype
        )
        self.batches = Batches(training, self.recipe, machine.processes)
        self.images_per_step = self.recipe.batch_size * machine.processes
        self.step = 0
        self.best = -1.0
        self.history: list[dict[str, float]] = []
        self.losses: Counter[str] = Counter()  # Sums since the last validation.
        self.started = time.monotonic()
        if (folder / LAST).exists():
            self._restore()

    def run(self) -> None:
        steps, machine = self.batches.steps, self.machine
        if self.step == 0 and self.recipe.start:
            self._validate()  # So that fine-tuning never ends below where it began.
        first, end = self.step * machine.processes + machine.rank, steps * machine.processes
        loader = DataLoader(
            self.batches,
            batch_size=None,
            sampler=range(first, end, machine.processes),
            num_workers=machine.workers,
            pin_memory=machine.device.type == "cuda",
        )
        bar = tqdm(
            total=steps * self.images_per_step,
            initial=self.step * self.images_per_step,
            unit=" images",
            smoothing=0.05,
            disable=None if machine.leads else True,
        )
        validations = self.recipe.validations
        saved = time.monotonic()
        with bar:
            for pixels, truth in loader:
                loss = self._learn(pixels, truth)
                bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
                bar.update(self.images_per_step)
                due = self.step * validations % steps < validations
                if self.step == steps:
                    self._calibrate()
                if due:
                    self._validate()
                if due or time.monotonic() > saved + CHECKPOINT_SECONDS:
                    self._save()
                    saved = time.monotonic()

    def _learn(self, pixels: Tensor, truth: Truth) -> float:
        progress = (self.step + 0.5) / self.batches.steps
        hardening = self.recipe.hardening
        if not self.network.training:
            self.network.train()
        # What a step samples depends only on its number, so that a resumed run repeats.
        torch.manual_seed(hash((self.recipe.seed, self.step, self.machine.rank)))
        set_progress(
            self.network,
            progress,
            softness(progress, hardening.activations),
            softness(progress, hardening.weights),
        )
        terms = self.objective(pixels, truth, progress)
        terms["loss"].backward()
        if not self.optimiser.step(progress):
            kept = "; the last good checkpoint is kept" if (self.folder / LAST).exists() else ""
            raise IrdcError(
                f"the loss turned NaN at step {self.step + 1}{kept}. Try a lower optimiser.rate"
            )
        self.step += 1
        self.losses.update({name: term.item() for name, term in terms.items()}, steps=1)
        return terms["loss"].item()

    @torch.no_grad()
    def _calibrate(self) -> None:
        """Harden fully, and set the batch norms to plain averages over the last batches."""
        set_progress(self.network, 1, 0, 0)
        norms = {m: m.momentum for m in self.network.modules() if isinstance(m, nn.BatchNorm2d)}
        numbers = range(self.batches.steps * self.machine.processes)[-CALIBRATION_BATCHES:]
        for count, number in enumerate(numbers, 1):
            for norm in norms:
                norm.momentum = 1 / count
            self.objective.rehearse(*self.batches[number])
        for norm, momentum in norms.items():
            norm.momentum = momentum

    def _validate(self) -> None:
        if not self.machine.leads:
            return
        detector = Driver(TorchEngine(self.network, self.machine.dtype))
        found = detect_all(detector, self.validation, LOWEST_SCORE, MOST_BOXES)
        report = assess(self.validation, found)
        images, steps = self.step * self.images_per_step, self.losses.pop("steps", 1)
        row = {
            "images": images,
            "epoch": round(images / len(self.batches.dataset), 2),
            "seconds": round(time.monotonic() - self.started),
            **{name: round(total / steps, 4) for name, total in self.losses.items()},
            "map": round(report.map, 4),
        }
        self.history.append(row)
        self.losses.clear()
        self.machine.say("  ".join(f"{name} {value}" for name, value in row.items()))

        # While any sign is still a ramp, the score is not that of a binary network.
        hard = max(end for _, (_, end) in self.recipe.hardening) * self.batches.steps
        if report.map >= self.best and (self.step >= hard or self.step == 0):
            self.best = report.map
            checkpoint.save_detector(self.network, self.folder / BEST)
            if isinstance(report, Report):
                plots.plot_precision_recall(report, self.folder / "precision-recall.png")
            else:
                plots.plot_confusion(report, self.folder / "confusion.png")
            plots.plot_samples(self.validation, found, self.folder / "samples.jpg")
        if self.step:
            plots.plot_losses(self.history, self.folder / "loss.png")
            table = io.StringIO()
            writer = csv.DictWriter(table, {name: 0 for r in (row, *self.history) for name in r})
            writer.writeheader()
            writer.writerows(self.history)
            write_atomically(self.folder / "metrics.csv", table.getvalue().encode())

    def _save(self) -> None:
        if self.machine.leads:
            checkpoint.write(
                self.folder / LAST,
                self.network,
                {
                    **{name: part.state_dict() for name, part in self.learner.named_children()},
                    "optimiser": self.optimiser.state_dict(),
                },
                images=self.step * self.images_per_step,
                seconds=time.monotonic() - self.started,
                best=self.best,
                history=self.history,
                losses=self.losses,
            )

    def _restore(self) -> None:
        header, groups = checkpoint.read(self.folder / LAST)
        if tuple(header["classes"]) != self.network.classes:
            raise IrdcError(f"cannot resume {self.folder}: the data's classes have changed")
        try:
            for name, part in self.learner.named_children():
                part.load_state_dict(groups[name])
            self.optimiser.load_state_dict(groups.get("optimiser", {}))
        except (KeyError, RuntimeError):
            raise IrdcError(f"cannot resume {self.folder} with another network") from None
        self.step = header["images"] // self.images_per_step
        self.started -= header["seconds"]
        self.best, self.history = header["best"], header["history"]
        self.losses.update(header["losses"])
        self.machine.say(f"Resuming after {header['images']:,} images.")
