"""Frozen networks with seeded random weights, for proving and measuring the compiler."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from irdc.hw.driver.spec import BOX_CHANNELS, Head, Spec
from irdc.model.integer.arithmetic import quantiser
from irdc.model.integer.gate import DynamicScale
from irdc.model.integer.layers import Conv, Sign
from irdc.model.integer.network import IntegerModel, Subnetwork
from irdc.model.integer.types import OUTPUT, PIXEL, RESIDUAL, Integer
from irdc.model.networks.blueprint import IMAGE, Window
from irdc.model.networks.routing import Add, RepeatChannels
from irdc.model.quantisers.activations import SIGN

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

    def _multi_bit(self, shape: tuple[int, ...], takes: Integer, is_head: bool) -> Conv:
        weight = (12 * self._normal(*shape)).round().clamp(-31, 31)
        spread = (2000 if is_head else self._top) / 2**takes.bits / weight[0].norm().item()
        gain = self._gains(shape[0], spread)
        centre = weight.flatten(1).sum(1) * 2 ** (takes.bits - 1)
        return Conv(
            weight,
            gain,
            self._top * (0.5 + self._normal(shape[0]) / 8) - gain * centre,
            Window(shape[-1], stride=shape[-1]),
            weight_bits=6,
            takes=takes,
            gives=OUTPUT if is_head else self._kind,
        )

    def stem(self, outputs: int) -> Conv:
        return self._multi_bit((outputs, 3, STEM, STEM), PIXEL, is_head=False)

    def pointwise(self, inputs: int, outputs: int) -> Conv:
        return self._multi_bit((outputs, inputs, 1, 1), self._kind, is_head=False)

    def head(self, inputs: int, outputs: int) -> Conv:
        return self._multi_bit((outputs, inputs, 1, 1), self._kind, is_head=True)

    def block(
        self, inputs: int, outputs: int, stride: int = 1, gated_pixels: int = 0
    ) -> Subnetwork:
        """With `gated_pixels`, the size of its output, it has a dynamic scale factor."""
        gate: nn.Module = nn.Identity()
        if gated_pixels:
            spatial = self._normal(outputs) / outputs**0.5
            gate = DynamicScale(self._normal(3), spatial, gated_pixels, 8 / self._top)
        sign = Sign(self._top * (0.5 + self._normal(inputs) / 6), self._kind)
        conv = Conv(
            torch.where(self._normal(outputs, inputs, 3, 3) < 0, -1, 1),
            self._gains(outputs, self._top / 4 / (9 * inputs) ** 0.5),
            self._top / 16 * self._normal(outputs),
            Window(3, stride, padding=1),
            weight_bits=1,
            takes=SIGN,
            gives=RESIDUAL,
        )
        shortcut = nn.Sequential(
            nn.MaxPool2d(stride, ceil_mode=True) if stride > 1 else nn.Identity(),
            RepeatChannels(inputs, outputs) if inputs != outputs else nn.Identity(),
        )
        block = Subnetwork("x")
        block.add_node("activation", sign, ["x"])
        block.add_node("conv", conv, ["activation"])
        block.add_node("gate", gate, ["conv"])
        block.add_node("shortcut", shortcut, ["x"])
        block.add_node("add", Add(), ["shortcut", "gate"])
        block.add_node("clip", quantiser(*self._kind), ["add"])
        return block.eval()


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
    nodes: dict[str, tuple[nn.Module, str]] = {
        "pixels": (quantiser(*PIXEL), IMAGE),
        "stem": (layers.stem(stem), "pixels"),
    }
    last = "stem"
    shapes: dict[str, Head] = {}
    for number, (channels, stride) in enumerate(blocks[: max(heads)], start=1):
        rows, columns = -(-rows // stride), -(-columns // stride)
        block = layers.block(inputs, channels, stride, rows * columns * (number in gated))
        nodes[f"blocks.{number - 1}"] = block, last
        last, inputs, total_stride = f"blocks.{number - 1}", channels, total_stride * stride
        if number in heads:
            name = f"heads.{len(shapes)}"
            nodes[name] = layers.head(channels, BOX_CHANNELS + classes), last
            shapes[name] = Head(total_stride, rows, columns, BOX_CHANNELS + classes)
    names = tuple(f"class{k}" for k in range(classes))
    network = IntegerModel(Spec(*size, names, tuple(shapes.values())), list(shapes))
    for name in sorted(nodes, key=lambda name: name in shapes):  # The heads run last.
        network.add_node(name, nodes[name][0], [nodes[name][1]])
    return network.eval().requires_grad_(False)
