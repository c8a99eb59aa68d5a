"""Stems, blocks and heads."""

import torch
from brevitas.nn import QuantIdentity
from brevitas.quant import SignedBinaryActPerTensorConst
from torch import Tensor, nn
from torch.nn import functional

from irdc.model.integer.arithmetic import (
    Requantiser,
    convolution,
    per_channel,
    quantiser,
    reach_of,
)
from irdc.model.integer.gate import DynamicScale
from irdc.model.integer.types import RESIDUAL, Integer
from irdc.model.networks.plan import Conv
from irdc.model.networks.wiring import join


class MultiBitConv(nn.Module):
    """A stem or a head: saturate(round(gain·(weight ∗ x) + bias)), padded with 0.

    `weight` holds integers of magnitude below 2**(weight_bits - 1). `centre` is the typical value
    of weight ∗ x, such as batch norm's running mean.
    """

    def __init__(
        self,
        weight: Tensor,
        gain: Tensor,
        bias: Tensor,
        *,
        weight_bits: int,
        takes: Integer,
        gives: Integer,
        stride: int = 1,
        padding: int = 0,
        centre: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.conv = convolution(weight, weight_bits, stride=stride, padding=padding)
        self.requantise = Requantiser(gain, bias, reach_of(weight, takes), *gives, centre)

    def forward(self, x: Tensor) -> Tensor:
        return self.requantise(self.conv(x))


class Mean(nn.Module):
    """Each channel's mean over `pixels`, rounded."""

    def __init__(self, pixels: int, kind: Integer) -> None:
        super().__init__()
        reach = torch.tensor([pixels * 2.0**kind.bits])
        self.requantise = Requantiser(torch.tensor([1 / pixels]), torch.zeros(1), reach, *kind)

    def forward(self, x: Tensor) -> Tensor:
        return self.requantise(x.sum((2, 3), keepdim=True))


class Sign(nn.Module):
    """sign(x − threshold)."""

    threshold: Tensor

    def __init__(self, threshold: Tensor, kind: Integer) -> None:
        super().__init__()
        levels = threshold.ceil().clamp(kind.low, kind.high + 1)
        self.register_buffer("threshold", per_channel(levels - 0.5))
        self.sign = QuantIdentity(SignedBinaryActPerTensorConst)

    def forward(self, x: Tensor) -> Tensor:
        return self.sign(x - self.threshold)


class Block(nn.Module):
    """y = clip(shortcut + dsf(round(gain·(weight ∗ activation(x)) + bias))), on a stream of `kind`.

    The activation is a `Sign`, whose output is padded with −1, or an unsigned `Requantiser`.
    """

    sources: Tensor

    def __init__(
        self,
        plan: Conv,
        activation: Sign | Requantiser,
        weight: Tensor,
        gain: Tensor,
        bias: Tensor,
        *,
        kind: Integer,
        weight_bits: int = 1,
        dsf: DynamicScale | None = None,
        centre: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.plan, self.span, self.activation = plan, plan.span, activation
        self.signs = isinstance(activation, Sign)
        self.conv = convolution(
            weight,
            weight_bits,
            groups=plan.groups,
            stride=plan.stride,
            dilation=plan.dilation,
            padding=0 if self.signs else plan.padding,
        )
        if isinstance(activation, Sign):
            # FINN turns the sum into 2·popcount − fan-in, whose terms are up to thrice as large.
            reach = 3 * weight.double().abs().sum((1, 2, 3))
        else:
            reach = reach_of(weight, activation.gives)
        self.requantise = Requantiser(gain, bias, reach, *RESIDUAL, centre)
        self.dsf = dsf or nn.Identity()
        self.clip = quantiser(*kind)
        self.register_buffer("sources", torch.arange(plan.outputs) % plan.shortcut_channels)

    def forward(self, x: Tensor, source: Tensor | None = None) -> Tensor:
        plan, shortcut = self.plan, x if source is None else source
        active = self.activation(x)
        if self.signs and plan.padding:
            active = functional.pad(active, [plan.padding] * 4, value=-1.0)
        residual = self.dsf(self.requantise(self.conv(active)))
        return join(plan, shortcut, residual, self.clip, self._repeat)

    def _repeat(self, shortcut: Tensor) -> Tensor:
        """Exports as one Gather, which the compiler lowers."""
        return shortcut.index_select(1, self.sources)
