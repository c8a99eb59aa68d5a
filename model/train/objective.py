"""A recipe's loss terms, put together."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from irdc.hw.driver.spec import BOX_CHANNELS, FASTER_RCNN
from irdc.model.networks.model import DetectionModel
from irdc.model.train import losses
from irdc.model.train.distil import Adapters, for_inference, imitation, is_lowered
from irdc.model.train.machine import Machine
from irdc.model.train.tasks import TASKS
from irdc.model.train.tasks.base import Outputs, TaskLosses, Truth

FIRST_LOG_DEVIATION = -3.0


class Posteriors(nn.ModuleDict):
    """BiDet's Gaussian box offsets: a 1×1 convolution gives each one's deviation, in training."""

    def __init__(self, network: DetectionModel) -> None:
        super().__init__()
        for n, (head, stage) in enumerate(
            zip(network.spec.heads, network.head_features, strict=True)
        ):
            if head.anchors or network.spec.kind != FASTER_RCNN:
                conv = nn.Conv2d(network.widths[stage], BOX_CHANNELS * max(len(head.anchors), 1), 1)
                assert conv.bias is not None
                nn.init.zeros_(conv.weight)
                nn.init.constant_(conv.bias, FIRST_LOG_DEVIATION)
                self[str(n)] = conv

    def forward(
        self, features: Sequence[Tensor], heads: Sequence[Tensor]
    ) -> tuple[list[Tensor], Tensor]:
        """The heads with sampled offsets, and the offsets' mean divergence from their prior."""
        sampled, divergences = list(heads), []
        for key, conv in self.items():
            n = int(key)
            spread = conv(features[n]).float().clamp(-8, 2).unflatten(1, (-1, BOX_CHANNELS))
            values = heads[n].float().unflatten(1, (spread.shape[1], -1))
            mean, rest = values.tensor_split([BOX_CHANNELS], 2)
            divergences.append(losses.offset_information(mean, spread).mean())
            offsets = mean + spread.exp() * torch.randn_like(mean)
            sampled[n] = torch.cat([offsets, rest], 2).flatten(1, 2)
        return sampled, torch.stack(divergences).mean()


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
        self.posteriors = Posteriors(network) if self.weights.beta else None
        self.latent = [c.weight for c in network.block_convs().values() if c.weight.requires_grad]

    def forward(
        self, pixels: Tensor, hints: list[Tensor]
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        features = self.network.features(pixels)
        heads, terms = self.network.predict(features), {}
        if self.latent and self.weights.retention:
            each = [losses.information_retention(weight) for weight in self.latent]
            terms["retention"] = torch.stack(each).mean()
        if self.imitate:
            terms["features"] = self.imitate(features, hints)
        if self.posteriors is not None:
            read = [features[stage] for stage in self.network.head_features]
            heads, offsets = self.posteriors(read, heads)
            strength = losses.simplicity(pixels) if self.weights.adaptive else 1
            terms["bottleneck"] = (strength * losses.feature_information(read)).mean() + offsets
        return heads, terms


class Objective:
    def __init__(
        self, network: DetectionModel, teacher: DetectionModel | None, machine: Machine
    ) -> None:
        self.network, self.weights, self.machine = network, network.recipe.loss, machine
        self.learner = machine.place(Learner(network, teacher))
        self.forward = machine.accelerate(self.learner)
        self.teacher = machine.place(for_inference(teacher, machine.dtype)) if teacher else None

    def _regions(self, network: DetectionModel, crops: Tensor) -> Tensor:
        with self.machine.autocast():
            return network.regions(crops.contiguous(memory_format=torch.channels_last))

    def _task_losses(self, heads: list[Tensor], truth: Truth, taught: Outputs | None) -> TaskLosses:
        ours, spec = Outputs(heads, partial(self._regions, self.network)), self.network.spec
        truth = Truth(*(field.to(self.machine.device) for field in truth))
        return TASKS[spec.kind](spec, ours, truth, taught)

    def rehearse(self, pixels: Tensor, truth: Truth) -> None:
        """Show every batch norm a batch."""
        with self.machine.autocast():
            heads = self.network(pixels.to(self.machine.device))
        if self.network.spec.kind == FASTER_RCNN:
            self._task_losses(heads, truth, None)

    def __call__(self, pixels: Tensor, truth: Truth, progress: float) -> dict[str, Tensor]:
        """Each term before weighting, and their weighted sum as "loss"."""
        pixels, loss = pixels.to(self.machine.device), self.weights
        hints, taught = [], None
        with self.machine.autocast():
            if self.teacher:
                hints = self.teacher.features(pixels)
                taught = Outputs(self.teacher.predict(hints), partial(self._regions, self.teacher))
            heads, terms = self.forward(pixels, hints)
        result = self._task_losses(heads, truth, taught)
        terms |= result.terms
        if loss.gamma and progress >= loss.after:
            pictures = zip(result.boxes, result.scores, strict=True)
            priors = [losses.sparse_prior(*each, loss.adaptive) for each in pictures]
            terms["prior"] = torch.stack(priors).mean()

        first, last = loss.features
        weights = dict(loss) | {
            "class": 1,
            "proposal": 1,
            "features": first + (last - first) * progress,
            "bottleneck": loss.beta and (progress >= loss.after) / loss.beta,
            "prior": loss.gamma,
        }
        total = torch.stack([weights[name] * term for name, term in terms.items()]).sum()
        return {"loss": total, **terms}
