"""A recipe's loss terms, put together."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from irdc.hw.driver.spec import FASTER_RCNN
from irdc.model.networks.model import DetectionModel
from irdc.model.train import losses
from irdc.model.train.distil import Adapters, for_inference, imitation, is_lowered
from irdc.model.train.machine import Machine
from irdc.model.train.tasks import TASKS
from irdc.model.train.tasks.base import Outputs, TaskLosses, Truth

# Equation 7 sums the information over features; the mean alone is too weak beside the task.
BOTTLENECK_SCALE = 10


class Learner(nn.Module):
    """Everything that has parameters to learn, and the losses whose shapes never change."""

    def __init__(self, network: DetectionModel, teacher: DetectionModel | None) -> None:
        super().__init__()
        self.network, self.weights = network, network.recipe.loss
        self.imitate: Callable[..., Tensor] | None = None
        if teacher and any(self.weights.features):
            if is_lowered(network, teacher):
                self.imitate = imitation
            else:
                self.adapters = Adapters(network, teacher)
                self.imitate = self.adapters.forward
        # Retention pulls weights towards two levels, which would undo uniform ones.
        self.retains = self.weights.retention and network.recipe.method.weights != "uniform"
        self.latent = [c.weight for c in network.block_convs().values() if c.weight.requires_grad]

    def forward(
        self, pixels: Tensor, hints: list[Tensor], bottleneck: bool
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        features = self.network.features(pixels)
        terms = {}
        if self.latent and self.retains:
            each = [losses.information_retention(weight) for weight in self.latent]
            terms["retention"] = torch.stack(each).mean()
        if self.imitate:
            terms["features"] = self.imitate(features, hints)
        if bottleneck:
            read = self.network.head_features
            strength = losses.simplicity(pixels) if self.weights.adaptive else 1
            information = losses.feature_information([features[n] for n in read])
            terms["bottleneck"] = (strength * information).mean()
            features = [losses.sampled(x) if n in read else x for n, x in enumerate(features)]
        return self.network.predict(features), terms


class Objective:
    def __init__(
        self, network: DetectionModel, teacher: DetectionModel | None, machine: Machine
    ) -> None:
        self.network, self.weights, self.machine = network, network.recipe.loss, machine
        self.learner = machine.place(Learner(network, teacher))
        self.forward = machine.accelerate(self.learner)
        self.teacher = machine.place(for_inference(teacher, machine.dtype)) if teacher else None

    def _placed(self, truth: Truth) -> Truth:
        return Truth(*(field.to(self.machine.device) for field in truth))

    def _regions(self, network: DetectionModel, crops: Tensor) -> Tensor:
        with self.machine.autocast():
            return network.regions(crops.contiguous(memory_format=torch.channels_last))

    def _task_losses(self, heads: list[Tensor], truth: Truth, taught: Outputs | None) -> TaskLosses:
        ours, spec = Outputs(heads, partial(self._regions, self.network)), self.network.spec
        return TASKS[spec.kind](spec, ours, truth, taught)

    def rehearse(self, pixels: Tensor, truth: Truth) -> None:
        """Show every batch norm a batch."""
        with self.machine.autocast():
            heads = self.network(pixels.to(self.machine.device))
        if self.network.spec.kind == FASTER_RCNN:
            self._task_losses(heads, self._placed(truth), None)

    def __call__(self, pixels: Tensor, truth: Truth, progress: float) -> dict[str, Tensor]:
        """Each term before weighting, and their weighted sum as "loss"."""
        pixels, truth, loss = pixels.to(self.machine.device), self._placed(truth), self.weights
        hints, taught, started = [], None, progress >= loss.after
        with self.machine.autocast():
            if self.teacher:
                hints = self.teacher.features(pixels)
                taught = Outputs(self.teacher.predict(hints), partial(self._regions, self.teacher))
            heads, terms = self.forward(pixels, hints, bool(loss.beta) and started)
        result = self._task_losses(heads, truth, taught)
        terms |= result.terms
        if loss.gamma and started:
            objects = truth.select(~truth.ignore)
            labels = [objects.labels[objects.pictures == n] for n in range(len(pixels))]
            pictures = zip(result.boxes, result.scores, labels, strict=True)
            priors = [losses.sparse_prior(*each, loss.adaptive) for each in pictures]
            terms["prior"] = torch.stack(priors).mean()

        first, last = loss.features
        weights = dict(loss) | {
            "class": 1,
            "proposal": 1,
            "features": first + (last - first) * progress,
            "bottleneck": loss.beta and BOTTLENECK_SCALE / loss.beta,
            "prior": loss.gamma,
        }
        total = torch.stack([weights[name] * term for name, term in terms.items()]).sum()
        return {"loss": total, **terms}
