"""Seeded integer graphs that use every operator, in forks and joins that nest and cross."""

import numpy as np

from irdc.flow.graph import Graph, Operator, Tensor, ops, rewrites
from irdc.hw.driver.spec import Head, Spec
from irdc.model.integer.types import PIXEL

MAX_PIXELS = 600
MAX_CHANNELS = 24


class RandomGraph:
    """Each layer reads recent tensors. Requantisers are calibrated, so that values stay lively."""

    def __init__(self, seed: int, layers: int = 9) -> None:
        self.rng = rng = np.random.default_rng(seed)
        picture = Tensor(
            "image", (2 * int(rng.integers(5, 10)), 2 * int(rng.integers(5, 10)), 3), PIXEL
        )
        self.operators: list[Operator] = []
        self.values = {picture.name: rng.integers(0, 256, picture.shape)}
        self.maps = [picture]
        self.maps.append(self.conv(picture))
        kinds = [self.conv] * 4 + [self.add, self.concat] * 2
        kinds += [self.pool, self.gather, self.lookup, self.resample, self.transposed]
        while len(self.maps) < layers + 2:
            if result := self.pick(kinds)(self.pick(self.maps[1:][-3:])):
                self.maps.append(result)
        read = {tensor for operator in self.operators for tensor in operator.inputs}
        outputs = tuple(tensor for tensor in self.maps if tensor not in read)
        self.graph = Graph(picture, tuple(self.operators), outputs)
        self.spec = Spec(*picture.shape[:2], (), tuple(Head(1, *x.shape) for x in outputs))

    def pick(self, choices):  # type: ignore[no-untyped-def]
        return choices[self.rng.integers(len(choices))]

    def extend(self, operators: list[Operator]) -> Tensor:
        for operator in operators:
            inputs = (self.values[tensor.name] for tensor in operator.inputs)
            self.values[operator.name] = operator.compute(*inputs)
        self.operators += operators
        return operators[-1].output

    def apply(self, kind: type[Operator], *inputs: Tensor, **fields: object) -> Tensor:
        name = f"{kind.__name__}{len(self.operators)}"
        return self.extend([kind(name=name, origin=name, inputs=inputs, **fields)])  # type: ignore[arg-type]

    def scales(self, x: Tensor, bits: int, shift: int) -> tuple[np.ndarray, np.ndarray]:
        """Gains that spread each channel over `bits`, and biases that centre it."""
        values = self.values[x.name]
        gain = (
            2.0 ** (bits - 2 + shift) / (values.std() + 1) * self.rng.uniform(-1.5, 1.5, x.channels)
        )
        gain = gain.clip(-(2**16), 2**16).astype(np.int64)
        return gain, -(gain * values.mean((0, 1))).astype(np.int64)

    def activate(self, x: Tensor) -> Tensor:
        if self.rng.random() < 0.3:
            return self.apply(
                ops.Threshold, x, thresholds=self.values[x.name].mean((0, 1)).astype(int)
            )
        bits, shift = self.pick([1, 2, 3, 4, 8]), int(np.log2(self.values[x.name].std() + 1)) + 3
        gain, bias = self.scales(x, bits, shift)
        low = self.pick([0, -(2**bits // 2)])
        limits = {"low": low, "high": low + 2**bits - 1, "even": self.pick([False, True])}
        return self.apply(ops.Requant, x, gain=gain, bias=bias, shift=shift, **limits)

    def window(self, x: Tensor, widest_pad: int) -> ops.Window | None:
        kernel, stride, dilation = (
            (self.pick(choices), self.pick(choices))
            for choices in ([1, 2, 3, 4], [1, 1, 2], [1, 1, 2])
        )
        if self.rng.random() < 0.6:
            window = self.pick([ops.Window((3, 3), pads=(1, 1, 1, 1)), ops.Window((2, 2), (2, 2))])
        else:
            pads = (self.pick(range(min(size, widest_pad) + 1)) for size in 2 * kernel)
            window = ops.Window(kernel, stride, dilation, tuple(pads))
        return window if 0 < np.prod(window.size(x.shape)) <= MAX_PIXELS else None

    def weights(self, *shape: int) -> np.ndarray:
        levels = self.pick(
            [[-1, 1], [-1, 1], [-1, 0, 1], [-3, -1, 1, 3], range(-8, 8), range(-128, 128)]
        )
        return self.rng.choice(levels, shape).astype(np.int8)

    def conv(self, x: Tensor) -> Tensor:
        kernel, stride, dilation, pads = self.window(x, 2) or ops.Window((1, 1))
        groups = self.pick([1, 1, 1, x.channels, 2 - x.channels % 2])
        filters = groups * self.pick([1, 1, 2] if groups > 2 else [2, 4, 5, 8])
        sums = self.apply(
            ops.Conv,
            x,
            weights=self.weights(filters, *kernel, x.channels // groups),
            stride=stride,
            dilation=dilation,
            pads=pads,
            groups=groups,
            pad_value=self.pick([x.low, x.high, x.low if x.bipolar else 0]),
        )
        return self.activate(sums)

    def transposed(self, x: Tensor) -> Tensor | None:
        kernel, pad = self.pick([(2, 0), (3, 0), (3, 1), (4, 1)])
        rows, columns = (2 * (length - 1 - pad) + kernel for length in x.shape[:2])
        if x.bipolar or rows * columns > MAX_PIXELS:
            return None
        name, weights = (
            f"Transposed{len(self.operators)}",
            self.weights(2, kernel, kernel, x.channels),
        )
        geometry = {"size": (rows, columns), "stride": (2, 2), "pads": (pad, pad)}
        return self.activate(
            self.extend(rewrites.transposed_conv(name, x, weights, origin=name, **geometry))
        )

    def pool(self, x: Tensor) -> Tensor | None:
        window = self.window(x, 0 if self.rng.random() < 0.5 else 1)
        if not window or not window.slide(np.ones(x.shape[:2])).any((2, 3)).all():
            return None
        rule = self.pick(["max", "abs-max", "sum"])
        pooled = self.apply(ops.Pool, x, rule=rule, window=window)
        return self.activate(pooled) if rule == "sum" else pooled

    def add(self, x: Tensor) -> Tensor | None:
        partners = [each for each in self.maps[1:] if each.shape == x.shape and each != x]
        if not partners:
            return None
        other = self.pick(partners)
        if self.rng.random() < 0.5:
            return self.apply(ops.Add, x, other, low=-100, high=120)
        gain, bias = np.stack([self.scales(each, 5, 6) for each in (x, other)], 1)
        return self.apply(ops.Add, x, other, gain=gain, bias=bias.sum(0), shift=6, low=-32, high=31)

    def concat(self, x: Tensor) -> Tensor | None:
        partners = [
            each for each in self.maps if each.shape[:2] == x.shape[:2] and each.type.bits < 9
        ]
        joined = [x, *(self.pick(partners) for _ in range(self.pick([1, 2])))]
        fits = sum(each.channels for each in joined) <= MAX_CHANNELS
        narrow = max(each.high for each in joined) < 128 or min(each.low for each in joined) == 0
        return self.apply(ops.Concat, *joined) if fits and narrow else None

    def gather(self, x: Tensor) -> Tensor:
        channels = np.arange(x.channels)
        choices = (
            channels[x.channels // 2 :],
            self.rng.permutation(channels),
            np.tile(channels, 2)[:16],
        )
        return self.apply(ops.Gather, x, indices=self.pick(choices))

    def lookup(self, x: Tensor) -> Tensor:
        return self.apply(ops.Lookup, x, table=self.rng.integers(-8, 20, x.high - x.low + 1))

    def resample(self, x: Tensor) -> Tensor | None:
        (rows, columns, channels), block = x.shape, self.pick([(2, 2), (2, 2), (1, 2), (3, 1)])
        size, grows = block[0] * block[1], x.pixels * block[0] * block[1] <= MAX_PIXELS
        kind = self.pick([ops.Upsample, ops.DepthToSpace, ops.SpaceToDepth])
        if kind is ops.Upsample and grows:
            return self.apply(kind, x, factor=block)
        spreads = kind is ops.DepthToSpace and grows and not channels % size
        collects = kind is ops.SpaceToDepth and not (rows % block[0] or columns % block[1])
        return self.apply(kind, x, block=block) if spreads or collects else None
