"""AdamW or SGD, with Muon (Jordan et al. 2024) for the blocks' convolutions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from irdc.model.networks.model import DetectionModel
from irdc.model.recipe import schema

MOMENTUM = 0.95
SGD_MOMENTUM = 0.9
GRADIENT_LIMIT = 10.0


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values of a matrix near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x = matrix / matrix.norm().clamp_min(1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Optimiser:
    """Unlike torch.optim.Muon, it takes convolutions, and runs in float32 where that is faster."""

    def __init__(
        self,
        learner: nn.Module,
        latent: Sequence[Tensor],
        settings: schema.Optimiser,
        dtype: torch.dtype,
    ) -> None:
        self.settings = settings
        self.dtype, self.latent = dtype, latent
        self.parameters = {n: p for n, p in learner.named_parameters() if p.requires_grad}
        self.momenta = {weight: torch.zeros_like(weight) for weight in latent if settings.muon}
        groups: dict[tuple[float, float], list[Tensor]] = {}
        networks = (module for module in learner.modules() if isinstance(module, DetectionModel))
        self.shares = {p: settings.backbone for n in networks for p in n.pretrained_parameters()}
        for parameter in self.parameters.values():
            if parameter not in self.momenta:
                share = self.shares.get(parameter, 1)
                decay = settings.decay if parameter.ndim == 4 else 0
                groups.setdefault((share, decay), []).append(parameter)
        listed = [{"params": p, "share": s, "weight_decay": d} for (s, d), p in groups.items()]
        self.rest = (
            torch.optim.SGD(listed, momentum=SGD_MOMENTUM)
            if settings.algorithm == "sgd"
            else torch.optim.AdamW(listed, betas=(0.9, 0.99), fused=True)
        )

    def rate(self, progress: float) -> float:
        warmup, milestones = self.settings.warmup, self.settings.milestones
        fall = 0.1 ** sum(progress >= m for m in milestones) if milestones else 1 - progress
        return self.settings.rate * min(progress / warmup if warmup else 1, fall)

    @torch.no_grad()
    def step(self, progress: float) -> bool:
        """Apply and clear the gradients. If any is not finite, change nothing and say False."""
        if not nn.utils.clip_grad_norm_(self.parameters.values(), GRADIENT_LIMIT).isfinite():
            return False
        rate = self.rate(progress)
        for group in self.rest.param_groups:
            group["lr"] = rate * group["share"]
        self.rest.step()
        for weight, momentum in self.momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            ahead = weight.grad.lerp_(momentum, MOMENTUM).permute(0, 2, 3, 1)
            update = orthogonalise(ahead.flatten(1).to(self.dtype))
            # This size gives the update AdamW's usual root mean square, so one rate serves both.
            size = 0.2 * max(update.shape) ** 0.5 * self.shares.get(weight, 1)
            weight.mul_(1 - rate * self.settings.decay)
            weight.sub_(update.reshape(ahead.shape).permute(0, 3, 1, 2), alpha=rate * size)
        for weight in self.latent if self.settings.clip else ():
            weight.clamp_(-1, 1)
        for parameter in self.parameters.values():
            parameter.grad = None
        return True

    def state_dict(self) -> dict[str, Tensor]:
        state = {}
        for name, parameter in self.parameters.items():
            if parameter in self.momenta:
                state[f"{name}/momentum"] = self.momenta[parameter]
            for key, value in self.rest.state.get(parameter, {}).items():
                state[f"{name}/{key}"] = value
        return state

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for path, value in state.items():
            name, key = path.split("/")
            if (parameter := self.parameters.get(name)) is None:
                continue  # The recipe no longer has the loss that it served.
            if key == "momentum":
                self.momenta[parameter].copy_(value)
            elif key == "step":
                self.rest.state[parameter][key] = value.to(parameter.device, copy=True)
            else:  # The fused step needs the parameter's memory layout.
                self.rest.state[parameter][key] = torch.empty_like(parameter).copy_(value)
