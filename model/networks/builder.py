"""Adds layers and blocks to a blueprint, as a recipe's method and bit widths say."""

from collections.abc import Callable, Collection
from functools import partial

from torch import nn

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import UNIT
from irdc.model.integer.types import OUTPUT, PIXEL, RESIDUAL, Integer
from irdc.model.networks import layers, routing
from irdc.model.networks.blueprint import IMAGE, SAME, Blueprint, Node, Window, within
from irdc.model.networks.layers import BatchNorm
from irdc.model.quantisers import weights
from irdc.model.quantisers.activations import SIGN, STEP, Coding, Step
from irdc.model.quantisers.method import Quantisers
from irdc.model.recipe.schema import Recipe

MAX_WEIGHTS = 250_000_000
GATED_GAIN = 2  # A gate on smaller values is too nearly neutral to change the signs that follow.


class Builder:
    """`gated` numbers the blocks that have a dynamic scale factor, unless the recipe says "all"."""

    def __init__(self, recipe: Recipe, gated: Collection[int] = ()) -> None:
        self.recipe, self.network, self.method = recipe, recipe.network, recipe.method
        self.body, self.gated = recipe.network.resolved_body(), gated
        self.quantisers = Quantisers(recipe)
        self.pre_activation = self.method.order == "pre-activation"
        self.stream = Integer(self.network.stream_bits, self.body.signed and self.pre_activation)
        self.image = Node(IMAGE, 3, Coding(PIXEL, Step(1)))
        self.blueprint = Blueprint([self.image])
        self.add = self.blueprint.add
        self._activations: dict[tuple[Node, Integer], Node] = {}
        self._weights = 0

    def _bits(self, block: str, key: str, default: int) -> int:
        """The longest name in network.bits that covers the block decides."""
        table = {} if self.recipe.is_float else self.network.bits
        covering = [table[part] for part in sorted(table, key=len) if within(block, part)]
        return next(filter(None, (getattr(bits, key) for bits in reversed(covering))), default)

    def _step(self) -> Step:
        """A power of two keeps the gain of an output layer, and so its sums, exact."""
        return self.quantisers.step(STEP, power_of_two=True)

    def _operand(self, block: str) -> Coding:
        """How the block's convolution wants its input. Levels start as DoReFa-Net's: 0 to 1."""
        bits = self._bits(block, "activations", self.method.activation_bits)
        if bits == 1 and self.pre_activation:
            return Coding(SIGN, Step(1))
        step = self.quantisers.step(1 / (2**bits - 1), power_of_two=False)
        return Coding(Integer(bits, signed=False), step)

    def conv(
        self,
        name: str,
        x: Node,
        width: int,
        window: Window,
        coding: Coding,
        *,
        quantiser: Callable[[], nn.Module | None],
        norm: Callable[[int], BatchNorm] | None,
        groups: int = 1,
        deviation: float = 0,
    ) -> Node:
        """Without a `norm` it has a bias, and training does not round its result."""
        self._weights += x.channels // groups * width * window.kernel**2
        if self._weights > MAX_WEIGHTS:
            raise IrdcError(f"the network has too many weights: the limit is {MAX_WEIGHTS:,}")

        def make() -> layers.Conv:
            conv = layers.Conv(
                x.channels,
                width,
                window,
                groups=groups,
                fill=x.coding.padding,
                quantiser=quantiser(),
                norm=norm(width) if norm else None,
                rounding=self.quantisers.feature_map(coding) if norm else None,
            )
            if deviation:
                nn.init.normal_(conv.weight, std=deviation)
            return conv

        stride = x.stride * window.stride
        return self.add(
            name, make, [x], channels=width, coding=coding, stride=stride, resize=window
        )

    def stem(self) -> Node:
        stem, bits = self.body.stem, self.network.stem_bits
        coding = Coding(PIXEL, Step(1 / layers.PIXEL_SCALE), layers.PIXEL_CENTRE)
        kind = weights.Whitened if stem.whitened else weights.PerFilter
        x = self.conv(
            "stem.conv",
            self.add("stem.pixels", layers.Pixels, [self.image], coding=coding),
            stem.width,
            Window(stem.kernel, stem.stride, stem.padding),
            Coding(self.stream, self._step()),
            quantiser=partial(self.quantisers.wide_weights, kind, bits),
            norm=partial(BatchNorm, gain=0.7),
        )
        return self.pool("stem.pool", x, 3, 2) if stem.pool else x

    def output(
        self, name: str, x: Node, width: int, kernel: int = 1, power_of_two: bool = True
    ) -> Node:
        """A head's last convolution. Steps that are powers of two keep long sums exact."""
        kind = weights.PowerOfTwo if power_of_two else weights.PerFilter
        return self.conv(
            f"{name}.output",
            x,
            width,
            Window(kernel, padding=kernel // 2),
            Coding(OUTPUT, Step(1 / UNIT)),
            quantiser=partial(self.quantisers.wide_weights, kind, self.network.head_bits),
            norm=None,
        )

    def pool(self, name: str, x: Node, kernel: int, stride: int) -> Node:
        """Max pools that overlap are padded. The others count a window that an edge cuts short."""
        padding = (kernel - 1) // 2
        make = partial(nn.MaxPool2d, kernel, stride, padding, ceil_mode=not padding)
        window = Window(kernel, stride, padding, ceil=not padding)
        return self.add(name, make, [x], stride=x.stride * stride, resize=window)

    def upsample(self, name: str, x: Node, factor: int) -> Node:
        return self.add(
            name,
            partial(nn.Upsample, scale_factor=float(factor)),
            [x],
            stride=x.stride // factor,
            resize=lambda size: (size[0] * factor, size[1] * factor),
        )

    def mean(self, name: str, x: Node) -> Node:
        return self.add(
            name,
            lambda: layers.Mean(self.quantisers.feature_map(x.coding)),
            [x],
            resize=lambda _: (1, 1),
        )

    def clip(self, name: str, x: Node) -> Node:
        """Saturate to `stream_bits`. Where those are unsigned, this is also the ReLU."""
        coding = Coding(self.stream, x.coding.step)
        return self.add(name, partial(self.quantisers.feature_map, coding), [x], coding=coding)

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
        """clip(shortcut + gate(norm(conv(activation(x))))): the one block of every network.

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
        adds = shortcut is not None and not concatenates

        shares_step = shortcut is not None and not self._projects(shortcut, stride, width)
        coding = Coding(
            RESIDUAL, shortcut.coding.step if shortcut and shares_step else self._step()
        )
        alone = shortcut is None and not gated and not self.pre_activation
        if alone:
            wanted = self._operand(only_reader)
            coding = (
                wanted
                if only_reader and wanted.kind.bits > 1
                else coding._replace(kind=self.stream)
            )
        # An unsigned map that no ReLU is meant for starts in the middle of its range.
        centred = self.pre_activation and not (adds or self.stream.signed)
        bias = min(2, STEP * 2 ** (self.stream.bits - 1)) * centred
        norm = partial(BatchNorm, gain=0.5 if adds else 1, bias=bias)
        if gated and self.method.gate_input == "convolution":
            norm = partial(layers.ScaleNorm, gain=0.5 if adds else GATED_GAIN)
        filters, groups = x.channels if concatenates else width, x.channels if depthwise else 1
        y = self._branch(name, x, filters, window, coding, norm, groups)
        if alone:
            return y

        if gated:
            y = self.add(f"{name}.gate", partial(layers.DynamicScale, filters), [y])
        if shortcut and adds:
            shortcut = self._fitted(f"{name}.shortcut", shortcut, y)
            y = self.add(f"{name}.add", routing.Add, [shortcut, y])
        y = self.clip(f"{name}.clip", y)
        if not concatenates:
            return y
        make, halving = partial(routing.AbsMaxPool, 2), Window(2, 2, ceil=True)
        pooled = self.add(f"{name}.shortcut.pool", make, [x], stride=stride, resize=halving)
        return self.add(f"{name}.concat", routing.Concat, [y, pooled], channels=width)
