"""The dynamic scale factor, on bytes."""

import math

import torch
from torch import Tensor, nn

from irdc.hw.driver.errors import IrdcError
from irdc.model.integer.arithmetic import EXACT, MAX_SHIFT, Narrow, convolution


class DynamicScale(nn.Module):
    """2·u·sigmoid((channel_kernel ∗ GAP(u))·(spatial_kernel · u)) on `pixels` signed bytes.

    The kernels are real, and apply to u·step. The mean saturates near ±4, the channel factor at ±4,
    and the spatial factor and the sigmoid's argument at ±8; each is a signed byte.
    """

    MEAN_STEP = CHANNEL_STEP = 1 / 32
    SPATIAL_STEP = ARGUMENT_STEP = 1 / 16

    sigmoid: Tensor

    def __init__(
        self, channel_kernel: Tensor, spatial_kernel: Tensor, pixels: int, step: float
    ) -> None:
        super().__init__()
        self.long_sum = 128 * pixels > EXACT // 2  # float32 cannot hold a channel's sum.
        mean_shift, mean_step = self.mean_format(pixels, step)
        channel, channel_shift = self._bytes(channel_kernel * mean_step / self.CHANNEL_STEP)
        spatial, spatial_shift = self._bytes(spatial_kernel * step / self.SPATIAL_STEP)

        self.mean = Narrow(mean_shift)
        self.channel = nn.Sequential(
            convolution(channel.reshape(1, 1, 3, 1), 8, padding=(1, 0)), Narrow(channel_shift)
        )
        self.spatial = nn.Sequential(
            convolution(spatial.reshape(1, -1, 1, 1), 8), Narrow(spatial_shift)
        )
        self.argument = Narrow(
            round(math.log2(self.ARGUMENT_STEP / (self.CHANNEL_STEP * self.SPATIAL_STEP)))
        )
        # In two's complement order, so that a negative index counts from the end.
        arguments = torch.arange(256).to(torch.int8).double() * self.ARGUMENT_STEP
        self.register_buffer("sigmoid", (256 * arguments.sigmoid()).round().clamp(max=255).float())
        self.output = Narrow(7)

    @classmethod
    def mean_format(cls, pixels: int, step: float) -> tuple[int, float]:
        """The mean's shift and step. The channel kernel makes up for dividing by a power of two."""
        shift = max(round(math.log2(pixels * cls.MEAN_STEP / step)), 1)
        return shift, step * 2**shift / pixels

    @staticmethod
    def _bytes(kernel: Tensor) -> tuple[Tensor, int]:
        """Signed bytes and a shift whose quotient is nearest to `kernel`."""
        for shift in range(MAX_SHIFT, 0, -1):
            scaled = (kernel.detach().double() * 2**shift).round()
            if scaled.abs().max() < 128 and 128 * scaled.abs().sum() < EXACT // 2:
                return scaled, shift
        raise IrdcError("cannot freeze a dynamic scale factor whose kernels are so large")

    def forward(self, u: Tensor) -> Tensor:
        channels = self.spatial[0].in_channels
        if self.long_sum:
            total = u.double().sum((2, 3), keepdim=True)
            mean = self.mean.quantise((total * 2.0**-self.mean.shift + 0.5).floor().float())
        else:
            mean = self.mean(u.sum((2, 3), keepdim=True))
        channel = self.channel(mean.reshape(-1, 1, channels, 1)).reshape(-1, channels, 1, 1)
        argument = self.argument(channel * self.spatial(u))
        return self.output(u * self.sigmoid[argument.long()])
