"""Quantisers for Brevitas layers. Each module returns (value, scale, zero point, bit width).

The value is the scale times integers, which are ±1 if the bit width is 1.
"""

from typing import Any

import torch
from brevitas.inject import ExtendedInjector
from brevitas.nn import QuantIdentity
from brevitas.proxy import ActQuantProxyFromInjector, WeightQuantProxyFromInjector
from torch import Tensor, nn

from irdc.model.quantisers import estimators
from irdc.model.quantisers.estimators import Estimator

STEP = 1 / 16  # What one count of the shortcut stream is worth.
FILTER = 1, 2, 3  # The axes of one filter's weights.

Quantised = tuple[Tensor, Tensor | float, float, float]


def standardise(weight: Tensor) -> Tensor:
    """Each filter, centred and divided by its standard deviation (IR-DC Net, eq. 9)."""
    centred = weight - weight.mean(FILTER, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(FILTER, keepdim=True) + 1e-12)


def _magnitude(weight: Tensor) -> Tensor:
    return weight.abs().mean(FILTER, keepdim=True).clamp_min(1e-12)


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


class _Round(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, step: Tensor | float) -> Tensor:
        return (x * (1 / step)).round() * step

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


def _straight_through(value: Tensor, x: Tensor) -> Tensor:
    """`value`, with the gradient of x."""
    return value.detach() + (x - x.detach())


class Sign(nn.Module):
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

    def forward(self, x: Tensor) -> Quantised:
        return self.sign(x), 1.0, 0.0, 1.0


class WeightSign(Sign):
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


class _OddLevels(nn.Module):
    """The nearest of 2ᵏ even steps from −1 to 1. As odd integers, they need k + 1 bits."""

    def __init__(self, bit_width: int) -> None:
        super().__init__()
        self.bit_width, self.top = bit_width, 2**bit_width - 1

    def round(self, x: Tensor) -> Quantised:
        odd = 2 * (x.detach() * (self.top / 2)).floor() + 1
        return _straight_through(odd / self.top, x), 1 / self.top, 0.0, self.bit_width + 1.0


class DoReFa(_OddLevels):
    """tanh(w) / max|tanh(w)| over the layer, in k bits (Zhou et al.). Rounding has slope 1."""

    def forward(self, weight: Tensor) -> Quantised:
        squashed = weight.tanh()
        return self.round(squashed / squashed.abs().max().clamp_min(1e-12))


class StandardisedLevels(_OddLevels):
    """clip(standardise(w) / 2.5, −1, 1) in k bits: IR-DC Net's 4-bit weights. The range is ours."""

    def forward(self, weight: Tensor) -> Quantised:
        return self.round((standardise(weight) / 2.5).clamp(-1, 1))


class FixedPoint(nn.Module):
    """clip(round(x / step), low, high) · step. The gradient is 1 between the limits, else 0."""

    def __init__(self, bit_width: int, signed: bool, step: float = STEP) -> None:
        super().__init__()
        self.bit_width, self.step = bit_width, step
        self.low = -(2 ** (bit_width - 1)) * step if signed else 0.0
        self.high = self.low + (2**bit_width - 1) * step

    def forward(self, x: Tensor) -> Quantised:
        clipped = nn.functional.hardtanh(x, self.low, self.high)
        return _Round.apply(clipped, self.step), self.step, 0.0, float(self.bit_width)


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
        return _Round.apply(weight, step), step, 0.0, float(self.bit_width)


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


class _PlainTensors:
    """Gives plain tensors, which torch.compile fuses; a QuantTensor's metadata has no use here."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.skip_create_quant_tensor = True


class _WeightProxy(_PlainTensors, WeightQuantProxyFromInjector):
    pass


class _ActProxy(_PlainTensors, ActQuantProxyFromInjector):
    pass


def for_weights(quantiser: nn.Module | None) -> type[ExtendedInjector] | None:
    """What a Brevitas layer takes as its `weight_quant`."""
    if quantiser is None:
        return None
    return ExtendedInjector.let(proxy_class=_WeightProxy, tensor_quant=quantiser, signed=True)


def activation(quantiser: nn.Module) -> QuantIdentity:
    return QuantIdentity(ExtendedInjector.let(proxy_class=_ActProxy, tensor_quant=quantiser))


def set_progress(network: nn.Module, progress: float, activations: float, weights: float) -> None:
    """Tell every sign how far the run has got, and how wide its ramp is."""
    for module in network.modules():
        if isinstance(module, Sign):
            module.progress.fill_(progress)
            module.softness.fill_(weights if isinstance(module, WeightSign) else activations)
