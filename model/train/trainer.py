"""The training loop."""

import hashlib
import time
from collections import Counter
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from irdc.hw.driver.errors import IrdcError
from irdc.model import checkpoint
from irdc.model.atomic import write_atomically
from irdc.model.catalog import BEST, LAST
from irdc.model.data import Dataset
from irdc.model.networks.model import DetectionModel
from irdc.model.progress import Progress
from irdc.model.quantisers import set_progress
from irdc.model.train.loader import Batches
from irdc.model.train.machine import Machine
from irdc.model.train.objective import Objective
from irdc.model.train.optimiser import Optimiser
from irdc.model.train.tasks.base import Truth
from irdc.model.train.validation import Validator

CHECKPOINT_SECONDS = 60
CALIBRATION_BATCHES = 32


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
        self.folder, self.machine = folder, machine
        self.validator = Validator(network, validation, folder, machine)
        self.objective = Objective(network, teacher, machine)
        self.learner = self.objective.learner
        self.optimiser = Optimiser(
            self.learner, self.learner.latent, self.recipe.optimiser, machine.dtype
        )
        self.batches = Batches(training, self.recipe, machine.processes)
        self.images_per_step = self.recipe.batch_size * machine.processes
        self.step = 0
        # Validation scores can be compared only while these stay the same.
        facts = training.digest(), validation.digest(), self.recipe.image_size
        self.data = hashlib.sha256(
            repr((facts, self.recipe.augment.tiles > 0)).encode()
        ).hexdigest()
        self.losses: Counter[str] = Counter()  # Sums since the last validation.
        self.started = time.monotonic()
        if (folder / LAST).exists():
            self._restore()

    @property
    def images(self) -> int:
        return self.step * self.images_per_step

    def run(self) -> None:
        steps, machine = self.batches.steps, self.machine
        if self.step == 0:
            self._save()  # A run that has a model can then always be resumed.
            if self.recipe.start:
                self._validate()  # So that fine-tuning never ends below where it began.
        first, end = self.step * machine.processes + machine.rank, steps * machine.processes
        loader = DataLoader(
            self.batches,
            batch_size=None,
            sampler=range(first, end, machine.processes),
            num_workers=machine.workers,
            pin_memory=machine.device.type == "cuda",
        )
        validations = self.recipe.validations
        saved, size = time.monotonic(), None
        with Progress("Training", steps * self.images_per_step, self.images, machine.leads) as bar:
            for pixels, truth in loader:
                if machine.compiles and pixels.shape[2:] != size:
                    height, width = size = pixels.shape[2:]
                    machine.say(
                        f"Compiling the network for {height}×{width} pictures. "
                        "It takes a minute or more; --set compile=false does without."
                    )
                loss = self._learn(pixels, truth)
                bar.advance(self.images_per_step, f"loss {loss:.3f}")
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
        steps = self.losses.pop("steps", 1)
        row = {
            "images": self.images,
            "epoch": round(self.images / len(self.batches.dataset), 2),
            "seconds": round(time.monotonic() - self.started),
            **{name: round(total / steps, 4) for name, total in self.losses.items()},
        }
        self.losses.clear()
        # While any sign is still a ramp, the score is not that of a binary network.
        hard = max(end for _, (_, end) in self.recipe.hardening) * self.batches.steps
        eligible = self.step >= hard or self.step == 0
        self.validator(row, eligible, last=self.step == self.batches.steps)

    def _save(self) -> None:
        if self.machine.leads:
            checkpoint.write(
                self.folder / LAST,
                self.network,
                {
                    **{name: part.state_dict() for name, part in self.learner.named_children()},
                    "optimiser": self.optimiser.state_dict(),
                },
                images=self.images,
                seconds=time.monotonic() - self.started,
                losses=self.losses,
                data=self.data,
                **self.validator.state(),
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
        self.losses.update(header["losses"])
        self.machine.say(f"Resuming after {header['images']:,} images.")
        changed, finished = header.get("data") != self.data, self.step >= self.batches.steps
        if finished and changed and "data" in header:
            raise IrdcError(
                f"{self.folder} has finished, so it would learn nothing from the changed data. Set "
                f"more epochs or max_images, or fine-tune it: --set start={self.folder}"
            )
        self.validator.restore(header, comparable=finished or not changed)
        if changed and not finished and self.machine.leads and (self.folder / BEST).exists():
            self._keep_best()

    def _keep_best(self) -> None:
        kept = self.folder / f"best-before-{self.images}.safetensors"
        if not kept.exists():
            write_atomically(kept, (self.folder / BEST).read_bytes())
        self.machine.say(
            "Earlier scores may be for other data, so the best model is chosen anew. "
            f"The old one is kept as {kept}."
        )
