"""From the integer graph to the engine's layers, and the maps that they pass to one another."""

from typing import NamedTuple

import numpy as np

from irdc.flow.graph import Graph, rewrites
from irdc.flow.graph.ops.concat import Concat
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.dynamic_scale import DynamicScale
from irdc.flow.graph.ops.pool import Pool
from irdc.flow.graph.tensor import Tensor
from irdc.flow.looped import maps, pools, stages, totals
from irdc.flow.looped.builder import Builder
from irdc.flow.looped.chains import Chain, chains, is_movement
from irdc.flow.looped.isa import Region
from irdc.flow.looped.layer import POINT, Destination, Layer
from irdc.flow.looped.maps import SIGNED_BYTES, Coding, Map, View
from irdc.flow.looped.moves import move
from irdc.flow.looped.post import Held
from irdc.flow.looped.rewrites import prepare

OUTPUT = Coding.holding(-(2**15), 2**15 - 1)


class Lowered(NamedTuple):
    layers: list[Layer]
    outputs: list[Map]


class _Lowering(Builder):
    def __init__(self, graph: Graph, source: View) -> None:
        super().__init__(images=source.shape[0])
        self.graph = graph
        self.maps: dict[str, Map] = {graph.input.name: (source,)}

    def source(self, chain: Chain, pad: int | None) -> Map:
        """The chain's input, in a form that its first stage takes."""
        source, front, tensor = self.maps[chain.source.name], chain.front, chain.source
        if isinstance(front, DynamicScale):
            source = self.in_lanes(source, np.arange(tensor.channels))
            usual = [view.coding for view in source] == [SIGNED_BYTES]
            return source if usual else self.recoded(source, SIGNED_BYTES)
        dense = isinstance(front, Conv) and not front.depthwise
        mixed = dense and len({view.coding.step for view in source}) > 1
        if mixed or (pad is not None and any(view.coding.code(pad) is None for view in source)):
            low, high = maps.bounds(source)
            source = self.recoded(source, Coding.holding(min(low, pad or 0), max(high, pad or 0)))
        return source

    def side(self, chain: Chain, lanes: np.ndarray) -> Map:
        if not chain.side:
            return ()
        side = self.in_lanes(self.maps[chain.side.name], lanes)
        if isinstance(chain.front, DynamicScale):  # It has no bias for each channel's zero.
            return self.uniform(side, Coding.holding(*maps.bounds(side)))
        return side

    def is_output(self, tensor: Tensor) -> bool:
        """Whether a tensor is wanted only as an output, or as a part of one."""
        readers = self.graph.readers[tensor.name]
        return all(isinstance(op, Concat) and self.is_output(op.output) for op in readers)

    def destination(
        self, tensor: Tensor, lanes: np.ndarray, held: Held, alone: bool
    ) -> Destination:
        signs, coding = held.step == 2, Coding.holding(held.low + held.base, held.high + held.base)
        gated = any(isinstance(op, DynamicScale) for op in self.graph.readers[tensor.name])
        if signs or gated:
            coding = maps.SIGNS if signs else SIGNED_BYTES
        if alone and not signs and self.is_output(tensor):
            view, zero = self.new(tensor.shape, lanes, OUTPUT, Region.OUTPUT), held.base
        else:
            view, zero = self.new(tensor.shape, lanes, coding), held.base + coding.zero
        self.maps[tensor.name] = maps.with_gaps(view, lanes)
        return Destination(view, zero)

    def compute(self, chain: Chain) -> None:
        front = chain.front
        window = front.window if isinstance(front, Conv | Pool) else POINT
        pad_value = getattr(front, "pad_value", 0) if max(window.pads) > 0 else None
        source = self.source(chain, pad_value)
        depthwise = not isinstance(front, Conv) or front.depthwise
        lanes = maps.lanes_of(source) if depthwise else np.arange(chain.result.channels)
        weights = np.ones((len(lanes), 1, 1, 1))
        if isinstance(front, Conv):
            weights = (front if depthwise or front.groups == 1 else rewrites.dense(front)).weights

        gate = None
        if isinstance(front, DynamicScale):
            gate = totals.add_gate(self, front, source, narrow=chain.first is not None)
        side = self.side(chain, lanes)
        post, held = stages.post_of(chain, source, side)
        stored = not (chain.third and self.graph.only_reader(chain.result))
        third = chain.third and self.destination(chain.third.output, lanes, post.third.held, False)
        layer = self.layer(
            lanes,
            weights,
            post,
            source=source,
            depthwise=depthwise,
            window=window,
            pad_value=pad_value,
            pool=chain.pool.window if isinstance(chain.pool, Pool) else POINT,
            side=side,
            gate=gate,
            shape=(self.images, *chain.result.shape[:2]),
            second=self.destination(chain.result, lanes, held, not third) if stored else None,
            third=third,
        )
        if isinstance(front, Pool):
            totals.add_sums(self, layer)
        elif chain.only_pools:  # It pads with the least value, so its edges need no care.
            self.layers.append(pools.quickened(layer))
        else:
            self.layers += pools.by_edges(layer) if chain.pool else [layer]

    def output(self, tensor: Tensor) -> Map:
        """Views that are not yet in the output buffer are copied there."""
        writer = self.graph.writers.get(tensor.name)
        self.operators = (writer,) if writer else ()
        parts = [
            (view,)
            if view.buffer.region == Region.OUTPUT
            else self.recoded((view,), OUTPUT, Region.OUTPUT)
            for view in self.maps[tensor.name]
        ]
        return sum(parts, ())


def lower(graph: Graph, source: View) -> Lowered:
    """The layers that compute a graph on each image of `source`."""
    graph = prepare(graph)
    lowering = _Lowering(graph, source)
    for chain in chains(graph):
        lowering.operators = chain.operators
        if chain.front and is_movement(chain.front):
            inputs = [lowering.maps[tensor.name] for tensor in chain.front.inputs]
            lowering.maps[chain.result.name] = move(lowering, chain.front, inputs)
        else:
            lowering.compute(chain)
    outputs = [lowering.output(tensor) for tensor in graph.outputs]
    return Lowered(lowering.layers, outputs)
