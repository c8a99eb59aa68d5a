"""What the dataflow schedule's tests add to the graphs of `maker`."""

from collections.abc import Callable

import numpy as np

from irdc.flow.graph import Graph, Tensor, ops, rewrites
from irdc.flow.graph.ops.pool import ABS_MAX, MAX, SUM
from irdc.flow.graph.window import NO_PADS
from irdc.hw.driver.feeds import LUMA
from irdc.hw.driver.spec import Head, Spec
from irdc.sim.networks.maker import Maker


def spec_of(graph: Graph) -> Spec:
    rows, columns, _ = graph.input.shape
    return Spec(rows, columns, (), tuple(Head(1, *tensor.shape) for tensor in graph.outputs))


def growing_graph(seed: int) -> Graph:
    """A transposed convolution, and padding that makes a map larger, between a fork and a join."""
    make = Maker(seed, (6, 7, 3))
    x = make.stem(8, make.pick(1, 2, 4), make.pick(False, True))
    kernel, pad = make.pick((2, 0), (3, 0), (3, 1), (4, 1))
    rows, columns = (2 * (length - 1 - pad) + kernel for length in x.shape[:2])
    weights = make.rng.integers(-3, 4, (4, kernel, kernel, 8)).astype(np.int8)
    spread = rewrites.transposed_conv(
        "up", x, weights, size=(rows, columns), stride=(2, 2), pads=(pad, pad), pad_value=x.low
    )
    for operator in spread:
        make.operators.append(operator)
        make.values[operator.name] = operator.compute(make.values[operator.input.name])
    repeated = make.new(ops.Gather, x, indices=np.arange(12) % 8)
    pads = 2, 1, rows - 8, columns - 8
    padded = make.conv(repeated, 4, 1, 3, pads=pads, pad_value=x.high, groups=2)
    return make.graph(make.add(make.requant(spread[-1].output, 6), make.requant(padded, 5, True)))


def _pixelwise(make: Maker, grey: bool) -> Tensor:
    """What a picture may go through before its first window."""
    if grey:
        luma = make.new(ops.Conv, make.input, weights=np.reshape(LUMA, (1, 1, 1, 3)))
        x = make.halve(luma, 7, 0, 255)
    else:
        x = make.requant(make.conv(make.input, 2, 1, 4), 6, signed=True)
    return make.activate(make.lookup(x, 5), make.pick(1, 4))


def windowed_graph(seed: int, grey: bool) -> Graph:
    """Every kind of window, on so few channels and pixels that the shell sets the period."""
    make = Maker(seed, (22, 24, 3))
    x = _pixelwise(make, grey)
    stem = make.conv(x, 2, make.pick(2, 3, 4, (2, 5)), stride=(2, 2))
    x = make.requant(stem, 4, signed=True)

    def conv(x: Tensor, bits: int, groups: int = 1) -> Tensor:
        kernel, dilation = make.pick((3, (1, 1)), (3, (1, 2)), ((2, 4), (2, 1)))
        return make.conv(x, 2, kernel, bits, groups=groups, dilation=dilation, pad_value=x.high)

    steps: list[Callable[[Tensor], Tensor]] = [
        lambda x: conv(make.sign(x), 1),
        lambda x: conv(x, 8),
        lambda x: conv(x, 3, groups=2),
        lambda x: make.pool(x, make.pick(MAX, ABS_MAX), 3, 1, 1),
        lambda x: make.pool(x, SUM, 3, 1, 1),
    ]
    for index in make.rng.permutation(len(steps)):
        x = make.add(x, make.requant(steps[index](x), 4, signed=True), 4)
    linear = make.conv(make.sign(x), 3, x.shape[:2], pads=NO_PADS)
    return make.graph(make.pool(x, MAX, 3, 2, 1), linear)
