"""Gradient estimators: the slope that training uses for sign(x), whose own is 0.

Each takes x, and the share of the run that has passed.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Estimator = Callable[[Tensor, Tensor], Tensor]


def identity(x: Tensor, progress: Tensor) -> Tensor:
    """1."""
    return x.new_ones(())


def clipped(x: Tensor, progress: Tensor) -> Tensor:
    """1 where |x| ≤ 1, else 0: BNN's straight-through estimator."""
    return (x.abs() <= 1).to(x.dtype)


def _triangle(x: Tensor, width: float) -> Tensor:
    return (2 / width - x.abs() * (2 / width**2)).relu()


def approx_sign(x: Tensor, progress: Tensor) -> Tensor:
    """max(0, 2 − 2|x|), from Bi-Real Net."""
    return _triangle(x, 1)


def wide(x: Tensor, progress: Tensor) -> Tensor:
    """Bi-Real Net's triangle, widened to ±1.5 with the same area."""
    return _triangle(x, 1.5)


def progressive(x: Tensor, progress: Tensor) -> Tensor:
    """k·max(0, √2·t − t²·|x|), with t = 10^(3·progress − 1) and k = max(1/t, 1).

    It starts wide, so that every value learns, and narrows towards the sign (Zhang and Zeng).
    """
    t = torch.pow(10, 3 * progress - 1)
    return (1 / t).clamp_min(1) * (math.sqrt(2) * t - t.square() * x.abs()).relu()


ESTIMATORS: dict[str, Estimator] = {
    "identity": identity,
    "clipped": clipped,
    "approx-sign": approx_sign,
    "wide": wide,
    "progressive": progressive,
}
