"""From the integer graph to units that are not yet folded."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.base import Unit
from irdc.flow.dataflow.units.fork import Fork
from irdc.flow.dataflow.units.mapper import Mapper
from irdc.flow.graph import Graph
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.requant import Requant
from irdc.flow.graph.planes import plane_count
from irdc.flow.graph.window import Window
from irdc.flow.hardware.resources import Resources
from irdc.hw.driver.feeds import LUMA
from irdc.model.integer.types import PIXEL

MAX_PLANES = 20  # Binary products for one multiply: 4 bits by 4, whose even weights take 5 planes.
# What it takes to do one of these in every cycle:
LANE_LUTS = 2  # a binary product, with its share of the weights,
RESULT_LUTS = 100  # and shifting and adding one popcount.
MULTIPLY_DSPS = 0.5
LUT_SHARE = 0.6  # Of the budget, for arithmetic.


def _with_forks(network: Pipeline) -> Pipeline:
    """Give each stream one reader."""
    uses = Counter([*(name for unit in network.units for name in unit.inputs), *network.sinks])
    units: list[Unit] = []
    taken: Counter[str] = Counter()

    def fork(stream: str) -> None:
        if uses[stream] > 1:
            shape, kind, _ = network.streams[stream]
            outputs = tuple(f"{stream}|{k}" for k in range(1, uses[stream] + 1))
            units.append(Fork(inputs=(stream,), outputs=outputs, shape=shape, in_type=kind))

    def branch(stream: str) -> str:
        taken[stream] += 1
        return f"{stream}|{taken[stream]}" if uses[stream] > 1 else stream

    fork(network.source)
    for unit in network.units:
        units.append(replace(unit, inputs=tuple(map(branch, unit.inputs))))
        fork(unit.outputs[0])
    return Pipeline(tuple(units), network.source, tuple(map(branch, network.sinks)))


def after_luma(graph: Graph) -> Graph | None:
    """The rest of a graph that starts by making its picture grey just as the driver can."""
    conv = graph.only_reader(graph.input)
    rounding = conv and graph.only_reader(conv.output)
    if not isinstance(conv, Conv) or not isinstance(rounding, Requant):
        return None
    sums = np.arange(PIXEL.high * sum(LUMA) + 1)[:, None]
    same = (
        conv.window == Window((1, 1))
        and np.array_equal(conv.matrix, [LUMA])
        and rounding.out_type == PIXEL
        and np.array_equal(rounding.compute(sums), np.floor(sums / sum(LUMA) + 0.5))
    )
    rest = graph.operators[2:]
    return Graph(rounding.output, rest, graph.outputs) if same and rest else None


def map_to_units(graph: Graph, on_lanes: Collection[str] = ()) -> Pipeline:
    """`on_lanes` are the origins of the few-bit convolutions to run as bit planes."""
    mapper = Mapper(graph.input, on_lanes)
    mapper.map(graph.operators)
    sinks = tuple(mapper.decoded(tensor).stream for tensor in graph.outputs)
    return _with_forks(Pipeline(tuple(mapper.units), graph.input.name, sinks)).named()


def worth_bit_planes(graph: Graph, budget: Resources) -> set[str]:
    """The few-bit convolutions to move from DSP slices to XNOR lanes, until both are as busy."""
    lut_cycles = dsp_cycles = 0.0
    movable = []
    for conv in graph.operators:
        if isinstance(conv, Conv) and not (conv.depthwise and conv.groups > 1):
            planes = conv.input.type.bits * plane_count(conv.weights)
            luts = planes * (LANE_LUTS + (planes > 1) * RESULT_LUTS / conv.matrix.shape[1])
            if conv.input.bipolar:
                lut_cycles += conv.macs * luts / (LUT_SHARE * budget.lut)
            else:
                dsp_cycles += conv.macs * MULTIPLY_DSPS / budget.dsp
                movable += [(luts, conv.macs, conv.origin)] * (planes <= MAX_PLANES)

    moved = set()
    for luts, macs, origin in sorted(movable):
        if (after := lut_cycles + macs * luts / (LUT_SHARE * budget.lut)) < dsp_cycles:
            lut_cycles, dsp_cycles = after, dsp_cycles - macs * MULTIPLY_DSPS / budget.dsp
            moved.add(origin)
    return moved
