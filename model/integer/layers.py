"""The integer twins of the layers that are trained."""

import math

import torch
from brevitas.nn import QuantIdentity
from brevitas.quant import SignedBinaryActPerTensorConst
from torch import Tensor, nn
from torch.nn import functional

from irdc.model.integer.arithmetic import (
    EXACT,
    Narrow,
    Requantiser,
    convolution,
    per_channel,
    reach_of,
)
from irdc.model.integer.types import Integer
from irdc.model.networks.blueprint import Window

NARROWED_BITS = 16


class Conv(nn.Module):
    """saturate(round(gain·(weight ∗ x) + bias)), for x of the type `takes`.

    A 1-bit x is ±1 and is padded with −1; any other is padded with 0. `weight` holds ±1, or
    integers of magnitude below 2**(weight_bits - 1). `centre` is the typical value of weight ∗ x,
    such as batch norm's running mean. Sums that can pass `longest` are rounded to 16 bits first.
    """

    def __init__(
        self,
        weight: Tensor,
        gain: Tensor,
        bias: Tensor,
        window: Window,
        *,
        weight_bits: int,
        takes: Integer,
        gives: Integer,
        groups: int = 1,
        centre: Tensor | None = None,
        longest: int = EXACT // 4,
    ) -> None:
        super().__init__()
        signs = takes.bits == 1
        # FINN turns a sum of signs into 2·popcount − fan-in, with terms up to thrice as large.
        reach = 3 * weight.double().abs().sum((1, 2, 3)) if signs else reach_of(weight, takes)
        self.narrow: nn.Module = nn.Identity()
        if reach.max() > longest:
            # Only wide weights on wide activations pass float32's range, and they can spare bits.
            coarser = (reach / (0.95 * EXACT / 2)).clamp_min(1)
            weight = (weight / coarser.view(-1, 1, 1, 1)).round()
            shift = math.ceil(math.log2((reach / coarser).max())) + 1 - NARROWED_BITS
            self.narrow, factor = Narrow(shift, NARROWED_BITS), coarser * 2**shift
            gain, reach = gain * factor, torch.full_like(reach, 2 ** (NARROWED_BITS - 1))
            centre = None if centre is None else centre / factor
        self.sign_padding = window.padding * signs
        self.conv = convolution(
            weight,
            weight_bits,
            groups=groups,
            stride=window.stride,
            dilation=window.dilation,
            padding=window.padding - self.sign_padding,
        )
        self.requantise = Requantiser(gain, bias, reach, *gives, centre)

    def forward(self, x: Tensor) -> Tensor:
        if self.sign_padding:
            x = functional.pad(x, [self.sign_padding] * 4, value=-1.0)
        return self.requantise(self.narrow(self.conv(x)))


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
