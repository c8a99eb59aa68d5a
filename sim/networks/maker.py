"""Seeded integer graphs whose values spread over their ranges, so that a wrong one shows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irdc.flow.graph import Graph, Tensor, ops
from irdc.flow.graph.ops.pool import ABS_MAX, MAX, SUM
from irdc.flow.graph.window import Window
from irdc.model.integer.types import PIXEL, Integer

CHANNELS = 3, 5, 16, 24, 32, 40, 130
GAIN_BITS = 12
MAX_PIXELS = 600  # in a map that a random step enlarges


def picture(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Noise on coloured blocks, so that deep layers see more than an average."""
    blocks = rng.integers(0, 160, shape).repeat(3, 0).repeat(4, 1)[: shape[0], : shape[1]]
    return (blocks + rng.integers(0, 96, shape)).astype(np.uint8)


class Maker:
    """Each method adds an operator, with constants that suit what a sample input gives it."""

    def __init__(self, seed: int, shape: tuple[int, int, int], kind: Integer = PIXEL) -> None:
        self.rng = np.random.default_rng(seed)
        self.input = Tensor("input", shape, kind)
        self.operators: list[Any] = []
        self.values = {"input": (picture(self.rng, shape).astype(int) >> 8 - kind.bits) + kind.low}

    def graph(self, *outputs: Tensor) -> Graph:
        narrowed = [self.requant(x, 16, True) if x.high >= 2**15 else x for x in outputs]
        return Graph(self.input, tuple(self.operators), tuple(narrowed)).rewritten(lambda _: None)

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def new(self, kind: Any, *inputs: Tensor, **fields: Any) -> Tensor:
        operator = kind(name=f"{kind.__name__}{len(self.operators)}", inputs=inputs, **fields)
        self.operators.append(operator)
        self.values[operator.name] = operator.compute(*(self.values[x.name] for x in inputs))
        return operator.output

    def conv(
        self, x: Tensor, filters: int, kernel: Any = 3, bits: int = 1, odd: bool = True, **more: Any
    ) -> Tensor:
        """By default the padding keeps the size. Weights are odd numbers, or two's complement."""
        kernel = np.broadcast_to(kernel, 2).tolist()
        levels = self.rng.integers(
            0, 2**bits, (filters, *kernel, x.channels // more.get("groups", 1))
        )
        weights = 2 * levels + 1 - 2**bits if odd and bits < 8 else levels - 2**bits // 2
        reach = [
            (side - 1) * gap for side, gap in zip(kernel, more.get("dilation", (1, 1)), strict=True)
        ]
        more.setdefault(
            "pads", (reach[0] // 2, reach[1] // 2, -(-reach[0] // 2), -(-reach[1] // 2))
        )
        more.setdefault("pad_value", -1 if x.bipolar else 0)
        return self.new(ops.Conv, x, weights=weights.astype(np.int8), **more)

    def _scaling(self, inputs: Sequence[Tensor], bits: int, signed: bool) -> dict[str, Any]:
        """Gains of either sign that spread a sum of `inputs` a little beyond the range."""
        low, high = Integer(bits, signed).low, Integer(bits, signed).high
        values = np.array([self.values[x.name] for x in inputs])
        size = len(inputs), inputs[0].channels
        axes = (1, 2) if inputs[0].pixels > 3 else (1, 2, 3)
        mean, deviation = (f(values, axes).reshape(len(inputs), -1) for f in (np.mean, np.std))
        real = 2**bits / 4 / np.maximum(deviation, 0.5) * self.rng.uniform(0.6, 1.2, size)
        real *= self.rng.choice([1, 1, 1, -1], size)
        shift = int(np.clip(GAIN_BITS - np.ceil(np.log2(np.abs(real).max())), 0, 30))
        gain = np.rint(real * 2**shift).astype(np.int64)
        bias = np.rint((low + high + 1) / 2 * 2**shift - (gain * mean).sum(0)).astype(np.int64)
        return {"gain": gain, "bias": bias, "shift": shift, "low": low, "high": high}

    def requant(self, x: Tensor, bits: int, signed: bool = False) -> Tensor:
        fields = self._scaling([x], bits, signed)
        fields["gain"] = fields["gain"][0]
        return self.new(ops.Requant, x, even=self.pick(False, True), **fields)

    def halve(self, x: Tensor, shift: int, low: int = -128, high: int = 127, **more: Any) -> Tensor:
        """Divide by a power of two and round, so that ties are common."""
        gain, bias = np.ones(x.channels, int), np.full(x.channels, 1 << shift >> 1)
        return self.new(
            ops.Requant, x, gain=gain, bias=bias, shift=shift, low=low, high=high, **more
        )

    def sign(self, x: Tensor) -> Tensor:
        values = self.values[x.name]
        middle = np.median(values, (0, 1) if x.pixels > 3 else None) + self.rng.integers(
            0, 2, x.channels
        )
        return self.new(ops.Threshold, x, thresholds=middle.astype(int).clip(x.low + 1, x.high))

    def activate(self, x: Tensor, bits: int, signed: bool = False) -> Tensor:
        """One bit means signs."""
        return self.sign(x) if bits == 1 else self.requant(x, bits, signed)

    def add(
        self, a: Tensor, b: Tensor, bits: int = 8, signed: bool = True, plain: bool = False
    ) -> Tensor:
        kind = Integer(bits, signed)
        fields = {"low": kind.low, "high": kind.high} if plain else self._scaling([a, b], *kind)
        return self.new(ops.Add, a, b, **fields)

    def lookup(self, x: Tensor, bits: int = 8, signed: bool = True) -> Tensor:
        kind = Integer(bits, signed)
        table = self.rng.integers(kind.low, kind.high + 1, x.high - x.low + 1)
        return self.new(ops.Lookup, x, table=table)

    def pool(
        self, x: Tensor, rule: str, kernel: int, stride: int, pad: int = 0, ceil: bool = False
    ) -> Tensor:
        ends = [pad + ceil * (-(side + 2 * pad - kernel) % stride) for side in x.shape[:2]]
        pads = pad, pad, *(min(end, kernel - 1) for end in ends)
        window = Window((kernel, kernel), (stride, stride), pads=pads)  # type: ignore[arg-type]
        return self.new(ops.Pool, x, rule=rule, window=window)

    def total(self, x: Tensor) -> Tensor:
        return self.new(ops.Pool, x, rule=SUM, window=Window(x.shape[:2]))

    def gate(self, x: Tensor) -> Tensor:
        """The dynamic scale factor of signed bytes."""
        index = np.arange(256).astype(np.int8)
        return self.new(
            ops.DynamicScale,
            x,
            channel_kernel=tuple(self.rng.integers(-127, 128, 3).tolist()),
            spatial_kernel=self.rng.integers(-127, 128, x.channels),
            sigmoid=np.rint(127 / (1 + np.exp(-index.astype(float) / 16))).astype(int),
            mean_shift=max(x.pixels.bit_length() - 4, 0),
            channel_shift=7,
            spatial_shift=7 + x.channels.bit_length() // 2,
            gate_shift=5,
        )

    def stem(self, channels: int, bits: int, signed: bool = False, **more: Any) -> Tensor:
        return self.activate(self.conv(self.input, channels, 3, 8, **more), bits, signed)

    def _any_activation(self, x: Tensor) -> Tensor:
        return self.activate(x, self.pick(1, 1, 2, 3, 4, 6, 8), self.pick(False, True))

    def _any_conv(self, x: Tensor) -> Tensor:
        groups = self.pick(1, 1, 1, x.channels, 2 if x.channels % 2 == 0 else 1)
        filters = x.channels if groups > 2 else groups * self.pick(*CHANNELS, x.channels)
        sums = self.conv(
            x,
            filters,
            self.pick(1, 1, 3, 3, 2, (1, 3), (5, 2)),
            self.pick(1, 1, 2, 3, 4, 8),
            self.pick(False, True),
            groups=groups,
            stride=self.pick((1, 1), (1, 1), (1, 1), (2, 2), (1, 2)),
            dilation=self.pick((1, 1), (1, 1), (1, 1), (2, 2), (3, 1)),
            pad_value=self.pick(x.low, x.high, 1 if x.bipolar else 0),
        )
        return self._any_activation(sums)

    def _any_pool(self, x: Tensor) -> Tensor:
        kernel, stride, pad = self.pick((2, 2, 0), (3, 2, 1), (3, 1, 1), (5, 1, 2), (3, 3, 0))
        if min(x.shape[:2]) + 2 * pad < kernel:
            return self._any_activation(self.total(x))
        rule = self.pick(MAX, MAX, SUM, ABS_MAX)
        pooled = self.pool(x, rule, kernel, stride, pad, self.pick(False, True))
        return self._any_activation(pooled) if rule == SUM else pooled

    def _any_move(self, x: Tensor) -> Tensor:
        move = self.pick("shuffle", "slice", "upsample", "to depth", "to space")
        if move == "upsample" and 4 * x.pixels < MAX_PIXELS:
            return self.new(ops.Upsample, x, factor=self.pick((2, 2), (1, 3)))
        if move == "to depth" and x.shape[0] % 2 == x.shape[1] % 2 == 0:
            return self.new(ops.SpaceToDepth, x, block=(2, 2))
        if move == "to space" and x.channels % 4 == 0 and 4 * x.pixels < MAX_PIXELS:
            return self.new(ops.DepthToSpace, x, block=(2, 2))
        order = self.rng.permutation(x.channels) if move == "shuffle" else np.arange(x.channels)
        return self.new(ops.Gather, x, indices=order[self.pick(0, x.channels // 2) :])

    def _any_gate(self, x: Tensor) -> Tensor:
        gated = self.gate(self.requant(x, 8, True))
        if self.pick(False, True):
            return self._any_activation(gated)
        narrowed = self.halve(gated, 7)
        return self.add(narrowed, x, plain=True) if self.pick(False, True) else narrowed

    def step(self, made: Sequence[Tensor]) -> Tensor:
        """Any operator on one or two recent tensors, and then back to at most 8 bits."""
        x = self.pick(*made[-3:])
        beside = [y for y in made if y != x and y.shape[:2] == x.shape[:2]]
        alike = [y for y in beside if y.channels == x.channels]
        steps: list[Callable[[Tensor], Tensor]] = [self._any_pool, self._any_move, self._any_gate]
        steps += [self._any_conv] * 4
        if not x.bipolar:
            steps.append(lambda x: self.lookup(x, self.pick(2, 5, 8), self.pick(False, True)))
        if beside and x.channels < 200:
            steps += [lambda x: self.new(ops.Concat, x, self.pick(*beside))] * 2
        if alike:
            either = False, True
            steps += [lambda x: self.add(x, self.pick(*alike), 7, True, self.pick(*either))] * 4
        result = self.pick(*steps)(x)
        return result if result.type.bits <= 8 else self._any_activation(result)


def random_graph(seed: int, steps: int = 8) -> Graph:
    """Each step reads any recent tensors, so forks and joins nest and cross."""
    size = np.random.default_rng(seed).integers(5, 19, 2).tolist()
    make = Maker(seed, (size[0], size[1], 3))
    made = [make.stem(make.pick(*CHANNELS), make.pick(1, 4, 8))]
    for _ in range(steps):
        made.append(make.step(made))
    read = {x for operator in make.operators for x in operator.inputs}
    return make.graph(*(x for x in made if x not in read))
