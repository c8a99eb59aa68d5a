"""What the trained network and its integer twin do alike."""

from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from irdc.model.networks.plan import Conv, Pool

Step = Callable[[Tensor], Tensor]


def abs_max_pool(x: Tensor, size: int) -> Tensor:
    """Each window's value of largest magnitude, with its sign. A tie goes to the positive one."""
    highest = functional.max_pool2d(x, size, ceil_mode=True)
    deepest = functional.max_pool2d(-x, size, ceil_mode=True)
    return torch.where(highest >= deepest, highest, -deepest)


def join(plan: Conv, shortcut: Tensor, residual: Tensor, clip: Step, repeat: Step) -> Tensor:
    """A block's output. `repeat` repeats or drops the shortcut's channels to fit."""
    if not plan.span:
        return clip(residual)
    if plan.joined:
        return torch.cat([clip(residual), abs_max_pool(shortcut, plan.pooled)], 1)
    if plan.pooled > 1:
        shortcut = functional.max_pool2d(shortcut, plan.pooled, ceil_mode=True)
    if plan.shortcut_channels != plan.outputs:
        shortcut = repeat(shortcut)
    return clip(shortcut + residual)


def max_pool(pool: Pool) -> nn.MaxPool2d:
    return nn.MaxPool2d(pool.kernel, pool.stride, pool.padding, ceil_mode=not pool.padding)


def through(layers: Iterable[nn.Module], x: Tensor) -> Iterator[Tensor]:
    """x, then each layer's output. A block whose `span` is 2 also takes the previous input."""
    yield (before := x)
    for layer in layers:
        before, x = x, layer(x, before) if getattr(layer, "span", 0) == 2 else layer(x)
        yield x
