"""What the dataflow schedule's tests add to the graphs of `maker`."""

import numpy as np

from irdc.flow.graph import Graph, ops, rewrites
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
