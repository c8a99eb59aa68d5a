"""Rounding trained weights so that their errors cancel (GPTQ; Frantar et al. 2023).

A convolution's inputs are correlated. So when one weight is rounded, those not yet rounded can
move to make up for it, and the filter's output changes far less than with the nearest levels.
"""

import torch
from torch import Tensor
from torch.nn import functional

from irdc.model.networks.layers import Conv
from irdc.model.quantisers.weights import Uniform

PATCHES_ACROSS = 8  # A map gives about this many squared; its neighbouring patches add little.
DAMPING = 0.03  # Of the mean variance. It keeps the inverse from trusting rare directions.
COLUMNS = 128  # Are rounded before the later ones are updated, in one matrix product.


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
    variances = covariance.diagonal()
    order = variances.argsort(descending=True)  # The inputs that matter most go first.
    damped = covariance[order][:, order]
    damped.diagonal().add_(DAMPING * variances.mean() + 1e-12)
    # Row n says how the weights after n make up for an error in n.
    lower = torch.linalg.cholesky(damped.flip(0, 1))
    remedy = torch.linalg.solve_triangular(lower, torch.eye(len(lower)), upper=False).flip(0, 1)

    columns = (weight / quantiser.step).flatten(1).T[order].contiguous()
    for start in range(0, len(columns), COLUMNS):
        end = min(start + COLUMNS, len(columns))
        errors = torch.empty_like(columns[start:end])
        for n in range(start, end):
            errors[n - start] = (columns[n] - quantiser.nearest(columns[n])) / remedy[n, n]
            columns[n + 1 : end].addr_(remedy[n, n + 1 : end], errors[n - start], alpha=-1)
        columns[end:].addmm_(remedy[start:end, end:].T, errors, alpha=-1)
    return quantiser.nearest(columns[order.argsort()].T.reshape(weight.shape)) * quantiser.step
