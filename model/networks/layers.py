"""The layers that are trained. `integer.freeze` gives each one's integer twin."""

import torch
from brevitas.nn import QuantConv2d
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from irdc.model.integer import gate
from irdc.model.networks.blueprint import Window
from irdc.model.quantisers.activations import STEP
from irdc.model.quantisers.weights import for_brevitas

# The stem sees (pixel − 128) / 64, which bfloat16 holds exactly.
PIXEL_CENTRE, PIXEL_SCALE = 128, 64


class Pixels(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.float() - PIXEL_CENTRE) / PIXEL_SCALE


class BatchNorm(nn.BatchNorm2d):
    """Batch norm that compiles to two plain sums, which vectorise better than Welford's method."""

    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def __init__(self, channels: int, gain: float | None, bias: float = 0) -> None:
        super().__init__(channels, momentum=0.05)
        nn.init.constant_(self.bias, bias)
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


class ScaleNorm(BatchNorm):
    """Divides each channel by its root mean square, and leaves its mean and its signs alone."""

    def __init__(self, channels: int, gain: float) -> None:
        super().__init__(channels, gain)
        del self.bias
        self.register_buffer("bias", torch.zeros(channels), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        power = self.running_var
        if self.training:
            power = x.float().square().mean((0, 2, 3))
            self.running_var.lerp_(power.detach(), self.momentum)
        return x * (self.weight * torch.rsqrt(power + self.eps)).to(x.dtype)[:, None, None]


class Activation(nn.Module):
    """What a block's convolution reads. A batch norm without a gain gives a learned threshold."""

    def __init__(self, quantiser: nn.Module, norm: BatchNorm | None) -> None:
        super().__init__()
        self.norm, self.quantiser = norm, quantiser

    def forward(self, x: Tensor) -> Tensor:
        return self.quantiser(x if self.norm is None else self.norm(x))


class Conv(QuantConv2d):
    """A convolution, padded with `fill`, then a batch norm or else a bias, then `rounding`."""

    weight: nn.Parameter

    def __init__(
        self,
        inputs: int,
        outputs: int,
        window: Window,
        *,
        groups: int = 1,
        fill: float = 0,
        quantiser: nn.Module | None = None,
        norm: BatchNorm | None = None,
        rounding: nn.Module | None = None,
    ) -> None:
        geometry = window.kernel, window.stride, window.padding, window.dilation, groups
        weight_quant = for_brevitas(quantiser)
        super().__init__(inputs, outputs, *geometry, bias=norm is None, weight_quant=weight_quant)
        self.window, self.fill = window, fill
        self.norm, self.rounding = norm, rounding or nn.Identity()

    @property
    def quantiser(self) -> nn.Module | None:
        return self.weight_quant.tensor_quant

    def inner_forward_impl(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.window.padding
        # oneDNN's own padding is faster, but gives wild bfloat16 gradients on a 1×1 map.
        if padding and (self.fill or min(x.shape[2:]) < self.window.reach):
            x, padding = functional.pad(x, [padding] * 4, value=self.fill), 0
        return functional.conv2d(x, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, x: Tensor) -> Tensor:
        sums = super().forward(x)
        return self.rounding(sums if self.norm is None else self.norm(sums))

    def fold_norm(self) -> None:
        """Make the quantiser and the batch norm part of the weights, to run faster in inference."""
        if (norm := self.norm) is not None:
            statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            folded = fuse_conv_bn_weights(self.quant_weight(), None, *statistics)
            (self.weight, self.bias), self.norm = folded, None
            self.weight_quant.tensor_quant = None


class Mean(nn.Module):
    """Each channel's mean over the map."""

    def __init__(self, rounding: nn.Module) -> None:
        super().__init__()
        self.rounding = rounding

    def forward(self, x: Tensor) -> Tensor:
        return self.rounding(x.mean((2, 3), keepdim=True))


class DynamicScale(nn.Module):
    """IR-DC Net's dynamic scale factor (eq. 16, 17): 2·u·sigmoid((k_c ∗ GAP(u)) · (k_s ∗ u)).

    The factor 2, which makes an untrained gate neutral, and the limits are ours.
    """

    CHANNEL_LIMIT, PIXEL_LIMIT = 4, 8

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = nn.Conv1d(1, 1, 3, padding=1, bias=False)
        self.pixel = nn.Conv2d(channels, 1, 1, bias=False)
        nn.init.constant_(self.channel.weight, 0.25)

    def forward(self, u: Tensor) -> Tensor:
        # The frozen mean is a byte, whose step depends on the map's size.
        _, step = gate.DynamicScale.mean_format(u.shape[2] * u.shape[3], STEP)
        mean = u.mean((2, 3)).clamp(-128 * step, 127 * step)
        channel = self.channel(mean[:, None]).clamp(-self.CHANNEL_LIMIT, self.CHANNEL_LIMIT)
        pixel = self.pixel(u).clamp(-self.PIXEL_LIMIT, self.PIXEL_LIMIT)
        return 2 * u * torch.sigmoid(channel[:, 0, :, None, None] * pixel)
