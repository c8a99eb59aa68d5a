"""The sign function, with a surrogate gradient."""

from typing import Any

import torch
from torch import Tensor, nn

from irdc.model.quantisers import estimators
from irdc.model.quantisers.estimators import Estimator


class _Sign(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, softness: Tensor, progress: Tensor, slope: Estimator
    ) -> Tensor:
        ctx.save_for_backward(x, progress)
        ctx.slope = slope
        return ((x + 1e-20) * (1 / softness.clamp_min(1e-30))).clamp(-1, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return gradient * ctx.slope(*ctx.saved_tensors), None, None, None


class SoftSign(nn.Module):
    """sign(x), with sign(0) = +1, and the estimator's slope.

    Training can reach it gradually, as clip(x / softness, −1, 1) with `softness` falling to 0.
    """

    softness: Tensor
    progress: Tensor

    def __init__(self, estimator: Estimator = estimators.identity) -> None:
        super().__init__()
        self.estimator = estimator
        self.register_buffer("softness", torch.zeros(()), persistent=False)
        self.register_buffer("progress", torch.zeros(()), persistent=False)

    def sign(self, x: Tensor) -> Tensor:
        return _Sign.apply(x, self.softness, self.progress, self.estimator)
