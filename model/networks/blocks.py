"""The block that every network is made of, as a recipe's method wires it."""

from collections.abc import Callable, Collection
from functools import partial

from irdc.model.integer.types import RESIDUAL, Integer
from irdc.model.networks import layers, routing
from irdc.model.networks.blueprint import SAME, Node, Window, within
from irdc.model.networks.builder import LayerBuilder
from irdc.model.networks.layers import BatchNorm
from irdc.model.quantisers import weights
from irdc.model.quantisers.activations import SIGN, STEP, Coding, Step
from irdc.model.recipe.schema import Recipe

GATED_GAIN = 2  # A gate on smaller values is too nearly neutral to change the signs that follow.


class Builder(LayerBuilder):
    """`gated` numbers the blocks that have a dynamic scale factor, unless the recipe says "all"."""

    def __init__(self, recipe: Recipe, gated: Collection[int] = ()) -> None:
        super().__init__(recipe)
        self.gated = gated
        self._activations: dict[tuple[Node, Integer], Node] = {}

    def block(
        self,
        name: str,
        x: Node,
        width: int,
        window: Window = SAME,
        *,
        depthwise: bool = False,
        shortcut: Node | None = None,
        only_reader: str = "",
    ) -> Node:
        """clip(shortcut + gate(norm(conv(activation(x))))).

        With `method.shortcuts`, x is the shortcut unless one is given. Where the output goes to
        one other block alone, `only_reader` names it, and the output can have that block's bits.
        """
        stride, number = x.stride * window.stride, len(self.blueprint.blocks)
        self.blueprint.blocks.append(name)
        gated = stride > 1 if self.network.gated == "all" else number in self.gated
        if shortcut is None and self.method.shortcuts and 2 * window.padding + 1 == window.reach:
            shortcut = x
        doubles = window.stride == 2 and width == 2 * x.channels
        concatenates = shortcut is x and doubles and self.method.downsample == "abs-max"
        norm = self._norm(gated, adds=shortcut is not None and not concatenates)
        filters, groups = x.channels if concatenates else width, x.channels if depthwise else 1
        if not (shortcut or gated or self.pre_activation):  # The convolution's rounding clips.
            return self._branch(name, x, filters, window, self._result(only_reader), norm, groups)

        if shortcut and not self._projects(shortcut, stride, width):
            residual = Coding(RESIDUAL, shortcut.coding.step)
        else:
            residual = Coding(RESIDUAL, self._step())
        y = self._branch(name, x, filters, window, residual, norm, groups)
        if gated:
            y = self.add(f"{name}.gate", partial(layers.DynamicScale, filters), [y])
        if concatenates:
            halves = self.clip(f"{name}.clip", y), self.abs_max_pool(f"{name}.shortcut.pool", x)
            return self.add(f"{name}.concat", routing.Concat, halves, channels=width)
        if shortcut:
            shortcut = self._fitted(f"{name}.shortcut", shortcut, y)
            y = self.add(f"{name}.add", routing.Add, [shortcut, y])
        return self.clip(f"{name}.clip", y)

    def _bits(self, block: str, key: str, default: int) -> int:
        """The longest name in network.bits that covers the block decides."""
        table = {} if self.recipe.is_float else self.network.bits
        covering = [table[part] for part in sorted(table, key=len) if within(block, part)]
        return next(filter(None, (getattr(bits, key) for bits in reversed(covering))), default)

    def _operand(self, block: str) -> Coding:
        """How the block's convolution wants its input. Levels start as DoReFa-Net's: 0 to 1."""
        bits = self._bits(block, "activations", self.method.activation_bits)
        if bits == 1 and self.pre_activation:
            return Coding(SIGN, Step(1))
        step = self.quantisers.step(1 / (2**bits - 1), power_of_two=False)
        return Coding(Integer(bits, signed=False), step)

    def _result(self, only_reader: str) -> Coding:
        """How a convolution gives a block's output, where nothing comes between them."""
        wanted = self._operand(only_reader)
        if only_reader and wanted.kind.bits > 1 and not self.recipe.is_float:
            return wanted
        return Coding(self.stream, self._step())

    def _norm(self, gated: bool, adds: bool) -> Callable[[int], BatchNorm]:
        if gated and self.method.gate_input == "convolution":
            return partial(layers.ScaleNorm, gain=0.5 if adds else GATED_GAIN)
        # An unsigned map that no ReLU is meant for starts in the middle of its range.
        centred = self.pre_activation and not (adds or self.stream.signed)
        bias = min(2, STEP * 2 ** (self.stream.bits - 1)) if centred else 0
        return partial(BatchNorm, gain=0.5 if adds else 1, bias=bias)

    def _activation(self, name: str, x: Node, coding: Coding) -> Node:
        def make() -> layers.Activation:
            norm = BatchNorm(x.channels, gain=None) if self.pre_activation else None
            return layers.Activation(self.quantisers.activation(coding), norm)

        if self.pre_activation:
            return self.add(name, make, [x], coding=coding)
        if x.coding.kind == coding.kind or self.method.activation_bits == 32:
            return x
        if (x, coding.kind) not in self._activations:  # Its readers share one.
            self._activations[x, coding.kind] = self.add(name, make, [x], coding=coding)
        return self._activations[x, coding.kind]

    def _branch(
        self,
        name: str,
        x: Node,
        width: int,
        window: Window,
        coding: Coding,
        norm: Callable[[int], BatchNorm],
        groups: int = 1,
    ) -> Node:
        """An activation, then a convolution with the method's weights, then a batch norm."""
        bits = self._bits(name, "weights", self.method.weight_bits)
        return self.conv(
            f"{name}.conv",
            self._activation(f"{name}.activation", x, self._operand(name)),
            width,
            window,
            coding,
            quantiser=partial(self.quantisers.block_weights, bits, width),
            norm=norm,
            groups=groups,
            deviation=weights.LATENT_DEVIATION,
        )

    def _fitted(self, name: str, x: Node, like: Node) -> Node:
        """A shortcut, brought to the stride and width of the map that it is added to."""
        stride, width = like.stride // x.stride, like.channels
        if self._projects(x, like.stride, width):
            norm = partial(BatchNorm, gain=1)
            return self._branch(name, x, width, Window(1, stride), like.coding, norm)
        if stride > 1:
            x = self.pool(f"{name}.pool", x, stride, stride)
        if x.channels != width:
            make = partial(routing.RepeatChannels, x.channels, width)
            x = self.add(f"{name}.repeat", make, [x], channels=width)
        return x

    def _projects(self, shortcut: Node, stride: int, width: int) -> bool:
        differs = (shortcut.stride, shortcut.channels) != (stride, width)
        return differs and self.method.downsample == "conv"
