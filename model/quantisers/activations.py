"""Quantisers of feature maps, and how a map's integers stand for real values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from irdc.model.integer.types import Integer
from irdc.model.quantisers.sign import SoftSign

STEP = 1 / 16  # What one count of a feature map is worth, unless it is calibrated.
SIGN = Integer(1, signed=True)  # Stands for −1 and +1.


class Step(nn.Module):
    """The real value of one count. Maps that are added or concatenated share one."""

    value: Tensor

    def __init__(self, value: float, calibrated: bool = False, power_of_two: bool = False) -> None:
        super().__init__()
        self.calibrated, self.power_of_two = calibrated, power_of_two
        self.register_buffer("value", torch.tensor(value, dtype=torch.float64), calibrated)

    def calibrate(self, samples: Sequence[tuple[Integer, Tensor]]) -> None:
        """Take the step of least squared error for values that each become integers of a kind."""

        def error(step: Tensor) -> Tensor:
            each = ((x / step).round().clamp(k.low, k.high) * step - x for k, x in samples)
            return torch.stack([miss.square().mean() for miss in each]).sum()

        # Any other step avoids the powers of two, which would put many values on a tie.
        exponents = torch.arange(-12, 6) if self.power_of_two else torch.arange(-11.97, 6, 1 / 16)
        steps = exponents.exp2()
        self.value.copy_(min(steps, key=lambda step: error(step).item()))


class Coding(NamedTuple):
    """A feature map's real values are step · (n − zero), for integers n of `kind`."""

    kind: Integer
    step: Step
    zero: int = 0

    @property
    def padding(self) -> float:
        """The real value that a convolution pads the map with: that of n = 0, or a sign's −1."""
        if self.kind == SIGN:
            return -1
        return -self.zero * self.step.value.item() if self.zero else 0


class Sign(SoftSign):
    def forward(self, x: Tensor) -> Tensor:
        return self.sign(x)


class _Round(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, step: Tensor, low: int, high: int) -> Tensor:
        counts = (x * (1 / step)).clamp_(low, high)
        ctx.save_for_backward(counts)
        ctx.limits = low, high
        return counts.round().mul_(step)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        inside = torch.ops.aten.hardtanh_backward(gradient, *ctx.saved_tensors, *ctx.limits)
        return inside, None, None, None


class FixedPoint(nn.Module):
    """clip(round(x / step), low, high) · step. The gradient is 1 between the limits, else 0."""

    def __init__(self, coding: Coding) -> None:
        super().__init__()
        self.kind, self.step = coding.kind, coding.step

    def forward(self, x: Tensor) -> Tensor:
        return _Round.apply(x, self.step.value, self.kind.low, self.kind.high)
