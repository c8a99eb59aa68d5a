"""Adds single layers to a blueprint, with a recipe's quantisers and bit widths."""

from collections.abc import Callable
from functools import partial

from torch import nn

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import UNIT
from irdc.model.integer.types import OUTPUT, PIXEL, Integer
from irdc.model.networks import layers, routing
from irdc.model.networks.blueprint import IMAGE, Blueprint, Node, Window
from irdc.model.networks.layers import BatchNorm
from irdc.model.quantisers import weights
from irdc.model.quantisers.activations import STEP, Coding, Step
from irdc.model.quantisers.method import Quantisers
from irdc.model.recipe.schema import Recipe

MAX_WEIGHTS = 250_000_000


class LayerBuilder:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.network, self.method = recipe, recipe.network, recipe.method
        self.body = recipe.network.resolved_body()
        self.quantisers = Quantisers(recipe)
        self.pre_activation = self.method.order == "pre-activation"
        self.stream = Integer(self.network.stream_bits, self.body.signed and self.pre_activation)
        self.image = Node(IMAGE, 3, Coding(PIXEL, Step(1)))
        self.blueprint = Blueprint([self.image])
        self.add = self.blueprint.add
        self._weights = 0

    def _step(self) -> Step:
        """A power of two keeps the gain of an output layer, and so its sums, exact."""
        return self.quantisers.step(STEP, power_of_two=True)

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
            name, make, [x], channels=width, coding=coding, stride=stride, resize=window.output_size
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
        return self.add(name, make, [x], stride=x.stride * stride, resize=window.output_size)

    def abs_max_pool(self, name: str, x: Node) -> Node:
        make, window = partial(routing.AbsMaxPool, 2), Window(2, 2, ceil=True)
        return self.add(name, make, [x], stride=2 * x.stride, resize=window.output_size)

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
