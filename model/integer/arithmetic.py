"""Rounding, saturation and fixed-point gains that float32 and hardware agree on."""

import math

import torch
from brevitas.nn import QuantConv2d, QuantIdentity
from brevitas.quant import (
    Int8ActPerTensorFloat,
    Int8WeightPerTensorFloat,
    SignedBinaryWeightPerTensorConst,
)
from torch import Tensor, nn

from irdc.hw.driver.errors import IrdcError
from irdc.model.integer.types import Integer

EXACT = 2**24  # float32 holds every integer up to here.
GAIN_BITS = 10  # In the magnitude of a layer's largest gain.
MAX_SHIFT = 22


def quantiser(bits: int, signed: bool) -> QuantIdentity:
    """Round to the nearest integer, and saturate."""
    kind = Integer(bits, signed)
    return QuantIdentity(
        Int8ActPerTensorFloat,
        bit_width=bits,
        signed=signed,
        scaling_impl_type="const",
        scaling_init=float(max(-kind.low, kind.high)),
    )


def per_channel(values: Tensor) -> Tensor:
    return values.detach().float().reshape(1, -1, 1, 1)


def convolution(weight: Tensor, bits: int, groups: int = 1, **geometry: object) -> QuantConv2d:
    """A convolution with these integer weights, which are ±1 if `bits` is 1."""
    weight_quant = (
        SignedBinaryWeightPerTensorConst.let(scaling_const=1.0)
        if bits == 1
        else Int8WeightPerTensorFloat.let(
            bit_width=bits, scaling_impl_type="const", scaling_const=2.0 ** (bits - 1) - 1
        )
    )
    outputs, inputs, *kernel = weight.shape
    layer = QuantConv2d(
        inputs * groups,
        outputs,
        tuple(kernel),
        groups=groups,
        bias=False,
        weight_quant=weight_quant,
        **geometry,
    )
    layer.weight.data = weight.detach().float().contiguous()
    if not torch.equal(layer.quant_weight().value, layer.weight):
        raise ValueError(f"the weights are not {bits}-bit integers")
    return layer


def reach_of(weight: Tensor, kind: Integer) -> Tensor:
    """The largest magnitude of any partial sum of each filter."""
    flat = weight.detach().double().flatten(1)
    plus, minus = flat.clamp(min=0).sum(1), -flat.clamp(max=0).sum(1)
    return torch.maximum(kind.high * plus - kind.low * minus, kind.high * minus - kind.low * plus)


class Requantiser(nn.Module):
    """y = saturate(round(gain·x + bias)) for each channel, where |x| ≤ reach.

    Each channel keeps as many bits of its gain as float32 allows. The bias makes up for the
    gain's rounding at x = centre. Gains may be negative or zero.
    """

    gain: Tensor
    bias: Tensor

    def __init__(
        self,
        gain: Tensor,
        bias: Tensor,
        reach: Tensor,
        bits: int,
        signed: bool,
        centre: Tensor | None = None,
    ) -> None:
        super().__init__()
        gain, bias = gain.detach().double(), bias.detach().double()
        if not (gain.isfinite().all() and bias.isfinite().all()):
            raise IrdcError("cannot freeze a network whose gains or biases are not finite")
        # A channel that never varied has a huge gain. It is a step from one limit to the other,
        # and stays one at the same x with the largest gain that float32 holds.
        held = (EXACT / 4 - 2**bits) / reach.clamp_min(1) - 1
        too_steep = (2 * (gain.abs() * reach + bias.abs()) >= EXACT) & (held >= 2 ** (bits - 2))
        slower = (held / gain.abs()).clamp(max=1).where(too_steep, 1)
        gain, bias = gain * slower, bias * slower
        swing = gain.abs() * reach
        bias = bias.clamp(-swing - 2**bits, swing + 2**bits)  # Beyond this, y always saturates.

        finest = GAIN_BITS - math.frexp(gain.abs().max().item())[1]
        shifts = torch.arange(max(min(finest, MAX_SHIFT), 0) + 1, dtype=torch.float64)[:, None]
        gains = (gain * 2**shifts).round()
        error = 0 if centre is None else (gain * 2**shifts - gains) * centre.detach()
        biases = (bias * 2**shifts + error).floor() + 0.5
        # The half in each bias keeps sums off ties, and costs one bit. Without a shift there are
        # no ties to avoid.
        biases[0] = (bias + (0 if centre is None else (gain - gains[0]) * centre.detach())).round()
        exact = 2 * (gains.abs() * reach + biases.abs()) < EXACT
        if not (exact[0] & (reach < EXACT)).all():
            raise IrdcError("cannot freeze a layer whose sums exceed float32's 24 bits")
        shift = (exact * shifts).argmax(0, keepdim=True)

        self.register_buffer("gain", per_channel((gains / 2**shifts).gather(0, shift)))
        self.register_buffer("bias", per_channel((biases / 2**shifts).gather(0, shift)))
        self.gives, self.quantise = Integer(bits, signed), quantiser(bits, signed)

    def forward(self, x: Tensor) -> Tensor:
        return self.quantise(x * self.gain + self.bias)


class Narrow(nn.Module):
    """x / 2**shift, rounded half up and saturated to signed `bits`, for |x| < 2**23."""

    def __init__(self, shift: int, bits: int = 8) -> None:
        super().__init__()
        self.shift = shift
        self.quantise = quantiser(bits, signed=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.quantise(x * 2.0**-self.shift + 2.0 ** -(self.shift + 1))
