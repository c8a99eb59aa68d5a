"""Frozen networks with seeded random weights, for proving and measuring the compiler."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from irdc.hw.driver.spec import BOX_CHANNELS, Head, Spec
from irdc.model.integer.gate import DynamicScale
from irdc.model.integer.layers import Block, MultiBitConv, Sign
from irdc.model.integer.network import IntegerModel
from irdc.model.integer.types import OUTPUT, PIXEL, Integer
from irdc.model.networks.plan import Conv

STEM = 4


class RandomLayers:
    """Layers on a stream of `bits`, whose values spread over their whole range.

    Gains take both signs, and one in each layer is zero.
    """

    def __init__(self, seed: int, bits: int = 6) -> None:
        self._generator = torch.Generator().manual_seed(seed)
        self._kind, self._top = Integer(bits, signed=False), 2**bits

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator, dtype=torch.float64)

    def _gains(self, count: int, spread: float) -> Tensor:
        return self._normal(count).index_fill(0, torch.tensor(count // 2), 0) * spread

    def _multi_bit(self, shape: tuple[int, ...], takes: Integer, is_head: bool) -> MultiBitConv:
        weight = (12 * self._normal(*shape)).round().clamp(-31, 31)
        spread = (2000 if is_head else self._top) / 2**takes.bits / weight[0].norm().item()
        gain = self._gains(shape[0], spread)
        centre = weight.flatten(1).sum(1) * 2 ** (takes.bits - 1)
        return MultiBitConv(
            weight,
            gain,
            self._top * (0.5 + self._normal(shape[0]) / 8) - gain * centre,
            weight_bits=6,
            takes=takes,
            gives=OUTPUT if is_head else self._kind,
            stride=shape[-1],
        )

    def stem(self, outputs: int) -> MultiBitConv:
        return self._multi_bit((outputs, 3, STEM, STEM), PIXEL, is_head=False)

    def pointwise(self, inputs: int, outputs: int) -> MultiBitConv:
        return self._multi_bit((outputs, inputs, 1, 1), self._kind, is_head=False)

    def head(self, inputs: int, outputs: int) -> MultiBitConv:
        return self._multi_bit((outputs, inputs, 1, 1), self._kind, is_head=True)

    def block(self, inputs: int, outputs: int, stride: int = 1, gated_pixels: int = 0) -> Block:
        """With `gated_pixels`, the size of its output, it has a dynamic scale factor."""
        dsf = None
        if gated_pixels:
            spatial = self._normal(outputs) / outputs**0.5
            dsf = DynamicScale(self._normal(3), spatial, gated_pixels, 8 / self._top)
        return Block(
            Conv(inputs, outputs, stride=stride, span=1, pooled=stride, shortcut_channels=inputs),
            Sign(self._top * (0.5 + self._normal(inputs) / 6), self._kind),
            torch.where(self._normal(outputs, inputs, 3, 3) < 0, -1, 1),
            self._gains(outputs, self._top / 4 / (9 * inputs) ** 0.5),
            self._top / 16 * self._normal(outputs),
            kind=self._kind,
            dsf=dsf,
        )


def random_detector(
    size: tuple[int, int],
    stem: int,
    blocks: Sequence[tuple[int, int]],
    heads: Collection[int],
    *,
    gated: Collection[int] = (),
    classes: int = 2,
    bits: int = 6,
    seed: int = 0,
) -> IntegerModel:
    """`blocks` are (channels, stride). `heads` and `gated` number the blocks from 1."""
    layers = RandomLayers(seed, bits)
    rows, columns, inputs, total_stride = size[0] // STEM, size[1] // STEM, stem, STEM
    first, body, shapes = layers.stem(stem), [], []
    outputs: dict[int, nn.Module] = {}
    for number, (channels, stride) in enumerate(blocks, start=1):
        rows, columns = -(-rows // stride), -(-columns // stride)
        body.append(layers.block(inputs, channels, stride, rows * columns * (number in gated)))
        inputs, total_stride = channels, total_stride * stride
        if number in heads:
            outputs[number] = layers.head(channels, BOX_CHANNELS + classes)
            shapes.append(Head(total_stride, rows, columns, BOX_CHANNELS + classes))
    names = tuple(f"class{k}" for k in range(classes))
    return IntegerModel(first, body, outputs, Spec(*size, names, tuple(shapes)))
