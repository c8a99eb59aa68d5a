"""Layers that only pick, move or add values, and so are the same on reals and on integers."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Add(nn.Module):
    def forward(self, shortcut: Tensor, residual: Tensor) -> Tensor:
        return shortcut + residual


class Concat(nn.Module):
    def forward(self, *maps: Tensor) -> Tensor:
        return torch.cat(maps, 1)


class AbsMaxPool(nn.Module):
    """Each window's value of largest magnitude, with its sign. A tie goes to the positive one."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        highest = functional.max_pool2d(x, self.size, ceil_mode=True)
        deepest = functional.max_pool2d(-x, self.size, ceil_mode=True)
        return torch.where(highest >= deepest, highest, -deepest)


class RepeatChannels(nn.Module):
    """Output channel c is input channel c mod `inputs`."""

    sources: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.copies = math.ceil(outputs / inputs)
        self.register_buffer("sources", torch.arange(outputs) % inputs, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:  # This keeps the memory layout, and its gradient is faster.
            return torch.cat([x] * self.copies, 1)[:, : len(self.sources)]
        return x.index_select(1, self.sources)  # This exports as one Gather.
