"""Weight quantisers for Brevitas layers. Each returns (value, scale, zero point, bit width).

The value is the scale times integers, which are ±1 if the bit width is 1.
"""

from typing import Any

import torch
from brevitas.inject import ExtendedInjector
from brevitas.proxy import WeightQuantProxyFromInjector
from torch import Tensor, nn

from irdc.model.quantisers.sign import SoftSign

FILTER = 1, 2, 3  # The axes of one filter's weights.
LATENT_DEVIATION = 0.05  # Of a block's real weights before training.

Quantised = tuple[Tensor, Tensor | float, float, float]


def standardise(weight: Tensor) -> Tensor:
    """Each filter, centred and divided by its standard deviation (IR-DC Net, eq. 9)."""
    centred = weight - weight.mean(FILTER, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(FILTER, keepdim=True) + 1e-12)


def _magnitude(weight: Tensor) -> Tensor:
    return weight.abs().mean(FILTER, keepdim=True).clamp_min(1e-12)


class _StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, x: Tensor) -> Tensor:
        return value.view_as(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, gradient


def _straight_through(value: Tensor, x: Tensor) -> Tensor:
    """`value`, with the gradient of x."""
    return _StraightThrough.apply(value.detach(), x)


class WeightSign(SoftSign):
    """sign(w), as in BNN. The other binary weights override `binarise`."""

    def binarise(self, weight: Tensor) -> Tensor:
        """[filters, inputs, rows, columns] to ±α, with one α above 0 for each filter."""
        return self.sign(weight)

    def forward(self, weight: Tensor) -> Quantised:
        value = self.binarise(weight)
        return value, value.detach().abs().amax(FILTER, keepdim=True), 0.0, 1.0


class Standardised(WeightSign):
    """sign(standardise(w)), as in IR-DC Net."""

    def binarise(self, weight: Tensor) -> Tensor:
        return self.sign(standardise(weight))


class Scaled(WeightSign):
    """mean|w| · sign(w), as in XNOR-Net. The gradient also goes through the mean."""

    def binarise(self, weight: Tensor) -> Tensor:
        return _magnitude(weight) * self.sign(weight)


class MagnitudeAware(WeightSign):
    """mean|w| · sign(w), as in Bi-Real Net. The gradient is that of the sign alone."""

    def binarise(self, weight: Tensor) -> Tensor:
        signs = self.sign(weight)
        return _straight_through(_magnitude(weight) * signs, signs)


class Ternary(nn.Module):
    """α·sign(w) where |w| > 0.7·mean|w|, else 0; α is the mean of those |w| (TWN, Li et al.).

    It passes its gradient unchanged.
    """

    def forward(self, weight: Tensor) -> Quantised:
        real = weight.detach()
        kept = real.abs() > 0.7 * _magnitude(real)
        scale = _magnitude(real * kept) / _magnitude(kept.to(real.dtype))
        return _straight_through(scale * real.sign() * kept, weight), scale, 0.0, 2.0


class _Levels(nn.Module):
    """2ᵏ evenly spaced levels, which are the odd integers up to `top` and need k + 1 bits.

    At k = 8 they are the 255 integers up to 127, so that a weight always fits a byte.
    """

    def __init__(self, bit_width: int) -> None:
        super().__init__()
        self.bit_width, self.top = bit_width, min(2**bit_width - 1, 127)
        self.spacing = 1 if bit_width == 8 else 2
        self.integer_bits = 1.0 if bit_width == 1 else min(bit_width + 1.0, 8.0)

    def nearest(self, x: Tensor) -> Tensor:
        """The nearest level to x, in a new tensor."""
        levels = x.round() if self.spacing == 1 else (x * 0.5).floor_().mul_(2).add_(1)
        return levels.clamp_(-self.top, self.top)

    def round(self, x: Tensor) -> Quantised:
        """x, from −1 to 1, on the levels."""
        value = self.nearest(x.detach() * self.top) / self.top
        return _straight_through(value, x), 1 / self.top, 0.0, self.integer_bits


class DoReFa(_Levels):
    """tanh(w) / max|tanh(w)| over the layer, in k bits (Zhou et al.). Rounding has slope 1."""

    def forward(self, weight: Tensor) -> Quantised:
        squashed = weight.tanh()
        return self.round(squashed / squashed.abs().max().clamp_min(1e-12))


class StandardisedLevels(_Levels):
    """clip(standardise(w) / 2.5, −1, 1) in k bits: IR-DC Net's 4-bit weights. The range is ours."""

    def forward(self, weight: Tensor) -> Quantised:
        return self.round((standardise(weight) / 2.5).clamp(-1, 1))


class Uniform(_Levels):
    """The weights themselves in k bits, with a step for each filter. Rounding has slope 1.

    It changes a trained float filter as little as k bits allow, so it is the quantiser for
    lowering the bits of a trained network.
    """

    CANDIDATES = 32

    step: Tensor

    def __init__(self, bit_width: int, filters: int) -> None:
        super().__init__(bit_width)
        reach = 2.5 * LATENT_DEVIATION
        self.register_buffer("step", torch.full((filters, 1, 1, 1), reach / self.top))

    @torch.no_grad()
    def calibrate(self, weight: Tensor) -> None:
        """Give each filter the step of least squared error."""
        largest = weight.abs().amax(FILTER, keepdim=True).clamp_min(1e-12)
        shares = torch.logspace(-1, 0, self.CANDIDATES, device=weight.device)
        steps = torch.stack([share * largest / self.top for share in shares])
        errors = [(self.nearest(weight / s) * s - weight).square().sum(FILTER) for s in steps]
        self.step.copy_(steps[torch.stack(errors).argmin(0), range(len(weight))])

    def encode(self, weight: Tensor) -> Tensor:
        """The number of each weight's level, from 0."""
        return ((self.nearest(weight / self.step) + self.top) / self.spacing).to(torch.uint8)

    def decode(self, codes: Tensor) -> Tensor:
        """The levels with these numbers, in steps."""
        return codes.float() * self.spacing - self.top

    def forward(self, weight: Tensor) -> Quantised:
        value = self.nearest(weight.detach() / self.step).mul_(self.step)
        return _straight_through(value, weight), self.step, 0.0, self.integer_bits


class PerFilter(nn.Module):
    """Signed integers times a step that puts each filter's largest weight at full scale.

    Rounding passes its gradient unchanged.
    """

    def __init__(self, bit_width: int) -> None:
        super().__init__()
        self.bit_width = bit_width

    def step(self, magnitudes: Tensor) -> Tensor:
        return magnitudes.amax(FILTER, keepdim=True).clamp_min(1e-8) / (
            2 ** (self.bit_width - 1) - 1
        )

    def forward(self, weight: Tensor) -> Quantised:
        step = self.step(weight.detach().abs())
        value = (weight.detach() * (1 / step)).round() * step
        return _straight_through(value, weight), step, 0.0, float(self.bit_width)


class PowerOfTwo(PerFilter):
    """PerFilter, with a step that is a power of two and keeps the integers' Σ|w| near MAX_TOTAL.

    On bytes, a sum then stays within float32's 24 bits however long the filter, and its gain is
    exact.
    """

    MAX_TOTAL = 2**14

    def step(self, magnitudes: Tensor) -> Tensor:
        least = magnitudes.sum(FILTER, keepdim=True) / self.MAX_TOTAL
        return super().step(magnitudes).maximum(least).clamp_min(2**-16).log2().ceil().exp2()


class Whitened(PerFilter):
    """PerFilter, after scaling each filter's response to flat colour by 0.3 and flat grey by 0.15.

    Nearly all of a patch's variance is flat, so without this every filter learns only that, and
    the signs that follow lose the edges.
    """

    def forward(self, weight: Tensor) -> Quantised:
        colour = weight.mean((2, 3), keepdim=True)
        return super().forward(weight - 0.7 * colour - 0.15 * colour.mean(1, keepdim=True))


class _PlainProxy(WeightQuantProxyFromInjector):
    """Gives plain tensors, which torch.compile fuses; a QuantTensor's metadata has no use here."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.skip_create_quant_tensor = True


def for_brevitas(quantiser: nn.Module | None) -> type[ExtendedInjector] | None:
    """What a Brevitas layer takes as its `weight_quant`."""
    if quantiser is None:
        return None
    return ExtendedInjector.let(proxy_class=_PlainProxy, tensor_quant=quantiser, signed=True)
