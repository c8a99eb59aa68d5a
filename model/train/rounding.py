"""Rounding a trained convolution's weights by what it reads, so that their errors cancel."""

import torch
from torch import Tensor
from torch.nn import functional

from irdc.model.integer.gptq import round_weights
from irdc.model.networks.layers import Conv
from irdc.model.quantisers.weights import Uniform

PATCHES_ACROSS = 8  # A map gives about this many squared; its neighbouring patches add little.
DAMPING = 0.03


class PatchCovariance:
    """A forward pre-hook that measures the covariance of the patches that a convolution reads."""

    def __init__(self) -> None:
        self.count, self.total, self.products = 0, torch.zeros(()), torch.zeros(())

    def __call__(self, conv: Conv, inputs: tuple[Tensor]) -> None:
        x, window = inputs[0].float(), conv.window
        stride = max(window.stride, min(x.shape[2:]) // PATCHES_ACROSS)
        patches = functional.unfold(x, window.kernel, window.dilation, window.padding, stride)
        rows = patches.mT.flatten(0, 1)
        self.count, self.total = self.count + len(rows), self.total + rows.sum(0)
        self.products = (rows.T @ rows).add_(self.products)

    def result(self) -> Tensor:
        """The mean is left out, because the batch norm that follows takes it up."""
        mean = self.total / self.count
        return self.products / self.count - mean.outer(mean)


@torch.no_grad()
def compensated(weight: Tensor, covariance: Tensor, quantiser: Uniform) -> Tensor:
    """Weights on the quantiser's levels that give nearly the output that `weight` gives.

    They are exactly on them, so that training moves one only if its gradient persists.
    """
    order = covariance.diagonal().argsort(descending=True)  # The inputs that matter most go first.
    levels = round_weights(
        (weight / quantiser.step).flatten(1)[None, :, order].numpy(),
        covariance[order][None, :, order].numpy(),
        lambda x: quantiser.nearest(torch.from_numpy(x)).numpy(),
        DAMPING,
    )
    return torch.from_numpy(levels)[0, :, order.argsort()].reshape(weight.shape) * quantiser.step
