"""The layers of a network, as they are trained. `freeze` gives their integer twins."""

import math

import torch
from brevitas.nn import QuantConv2d
from torch import Tensor, nn
from torch.nn import functional

from irdc.model.networks.plan import Conv, Output
from irdc.model.networks.wiring import join
from irdc.model.quantisers import STEP, for_weights
from irdc.model.quantisers.method import Quantisers

# The stem sees (pixel − 128) / 64, which bfloat16 holds exactly.
PIXEL_CENTRE, PIXEL_SCALE = 128, 64
LATENT_DEVIATION = 0.05


class BatchNorm(nn.BatchNorm2d):
    """Batch norm that compiles to two plain sums, which vectorise better than Welford's method."""

    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def __init__(self, channels: int, gain: float | None) -> None:
        super().__init__(channels, momentum=0.05)
        if gain is None:
            del self.weight
            self.register_buffer("weight", torch.ones(channels), persistent=False)
        else:
            nn.init.constant_(self.weight, gain)

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and torch.compiler.is_compiling()):
            return super().forward(x)
        wide = x.float()
        mean = wide.mean((0, 2, 3))
        variance = (wide.square().mean((0, 2, 3)) - mean.square()).relu()
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach(), self.momentum)
        gain = self.weight * torch.rsqrt(variance + self.eps)
        return (wide * gain[:, None, None] + (self.bias - mean * gain)[:, None, None]).to(x.dtype)


def _convolution(plan: Conv, quantiser: nn.Module | None) -> QuantConv2d:
    """Its caller pads. oneDNN's own padding gives wild bfloat16 gradients on a 1×1 map."""
    geometry = plan.kernel, plan.stride, 0, plan.dilation, plan.groups
    return QuantConv2d(
        plan.inputs, plan.outputs, *geometry, bias=False, weight_quant=for_weights(quantiser)
    )


class Stem(nn.Module):
    """Pixels, padded with black, to the shortcut stream."""

    def __init__(self, plan: Conv, quantisers: Quantisers) -> None:
        super().__init__()
        self.padding = plan.padding
        self.conv = _convolution(plan, quantisers.stem_weights())
        self.norm = BatchNorm(plan.outputs, gain=0.7)
        self.stream = quantisers.stream()

    def forward(self, pixels: Tensor) -> Tensor:
        padded = functional.pad(pixels.float(), [self.padding] * 4)
        return self.stream(self.norm(self.conv((padded - PIXEL_CENTRE) / PIXEL_SCALE)))


class DynamicScale(nn.Module):
    """IR-DC Net's dynamic scale factor (eq. 16, 17): 2·u·sigmoid((k_c ∗ GAP(u)) · (k_s ∗ u)).

    The factor 2, which makes an untrained gate neutral, and the limits are ours.
    """

    MEAN_LIMIT, CHANNEL_LIMIT, PIXEL_LIMIT = 4, 4, 8

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = nn.Conv1d(1, 1, 3, padding=1, bias=False)
        self.pixel = nn.Conv2d(channels, 1, 1, bias=False)
        nn.init.constant_(self.channel.weight, 0.25)

    def forward(self, u: Tensor) -> Tensor:
        mean = u.mean((2, 3)).clamp(-self.MEAN_LIMIT, self.MEAN_LIMIT)
        channel = self.channel(mean[:, None]).clamp(-self.CHANNEL_LIMIT, self.CHANNEL_LIMIT)
        pixel = self.pixel(u).clamp(-self.PIXEL_LIMIT, self.PIXEL_LIMIT)
        return 2 * u * torch.sigmoid(channel[:, 0, :, None, None] * pixel)


class Block(nn.Module):
    """Batch norm, activation, convolution and batch norm, and the shortcut that ends there.

    A shortcut pools, and repeats or drops channels, to fit.
    """

    def __init__(self, plan: Conv, quantisers: Quantisers) -> None:
        super().__init__()
        self.plan, self.span = plan, plan.span
        self.signs = quantisers.method.activation_bits == 1
        self.threshold = BatchNorm(plan.inputs, gain=None)
        self.activation = quantisers.activation()
        self.conv = _convolution(plan, quantisers.weights())
        adds = plan.span and not plan.joined
        self.norm = BatchNorm(plan.outputs, gain=0.5 if adds else 1)
        self.residual = quantisers.residual()
        self.gate = DynamicScale(plan.outputs) if plan.gated else None
        self.stream = quantisers.stream()
        nn.init.normal_(self.conv.weight, std=LATENT_DEVIATION)
        if not (adds or quantisers.shape.signed):  # Start in the middle of the stream's range.
            nn.init.constant_(
                self.norm.bias, min(2, STEP * 2 ** (quantisers.shape.stream_bits - 1))
            )

    def forward(self, x: Tensor, source: Tensor | None = None) -> Tensor:
        plan, shortcut = self.plan, x if source is None else source
        active = self.activation(self.threshold(x))
        if plan.padding:
            active = functional.pad(active, [plan.padding] * 4, value=-1 if self.signs else 0)
        residual = self.residual(self.norm(self.conv(active)))
        if self.gate is not None:
            residual = self.gate(residual)
        return join(plan, shortcut, residual, self.stream, self._repeat)

    def _repeat(self, shortcut: Tensor) -> Tensor:
        copies = math.ceil(self.plan.outputs / self.plan.shortcut_channels)
        return torch.cat([shortcut] * copies, 1)[:, : self.plan.outputs]


class Head(QuantConv2d):
    """A multi-bit convolution on the stream, or on the stream's mean."""

    def __init__(self, plan: Output, quantisers: Quantisers) -> None:
        super().__init__(
            plan.tap.channels,
            plan.channels,
            plan.kernel,
            padding=plan.kernel // 2,
            weight_quant=for_weights(quantisers.head_weights()),
        )
        self.mean = quantisers.stream() if plan.averaged else None

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x if self.mean is None else self.mean(x.mean((2, 3), keepdim=True)))
