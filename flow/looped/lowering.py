"""From the integer graph to the engine's layers, and the maps that they pass to one another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from irdc.flow.graph import Graph, rewrites
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.blocks import DepthToSpace, SpaceToDepth
from irdc.flow.graph.ops.concat import Concat
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.dynamic_scale import DynamicScale
from irdc.flow.graph.ops.gather import Gather
from irdc.flow.graph.ops.pool import Pool
from irdc.flow.graph.ops.upsample import Upsample
from irdc.flow.graph.tensor import Tensor
from irdc.flow.graph.window import Window
from irdc.flow.looped import maps, stages
from irdc.flow.looped.chains import Chain, chains, is_movement
from irdc.flow.looped.isa import BLOCK, COARSE_BITS, RUN_BLOCKS, SUM_BITS, Region
from irdc.flow.looped.layer import POINT, Destination, Gate, Layer
from irdc.flow.looped.maps import BYTES, SIGNED_BYTES, Coding, Map, View
from irdc.flow.looped.post import Held, Post, Scale
from irdc.flow.looped.rewrites import prepare
from irdc.flow.looped.stages import refuse

MAX_SUMMED_TAPS = 64  # The sums of a larger map are tallied.
MAX_TALLY = 2 ** (SUM_BITS - 1)
OUTPUT = Coding.holding(-(2**15), 2**15 - 1)


class Lowered(NamedTuple):
    layers: list[Layer]
    outputs: list[Map]


def _range(views: Map) -> Held:
    return Held(min(view.coding.low for view in views), max(view.coding.high for view in views))


def _in_lanes(weights: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    spread = np.zeros((lanes[-1] // BLOCK * BLOCK + BLOCK, *weights.shape[1:]), np.int16)
    spread[lanes] = weights
    return spread


class _Lowering:
    def __init__(self, graph: Graph, source: View) -> None:
        self.graph, self.images = graph, source.shape[0]
        self.maps: dict[str, Map] = {graph.input.name: (source,)}
        self.layers: list[Layer] = []
        self.operators: tuple[Operator, ...] = ()  # Those that the layers being made belong to.

    # Layers

    def layer(self, lanes: np.ndarray, weights: np.ndarray, post: Post, **fields: Any) -> Layer:
        """`weights` and `post` go by channels."""
        weights, post = _in_lanes(weights, lanes), post.in_lanes(lanes)
        return Layer(operators=self.operators, weights=weights, post=post, **fields)

    def new(self, size: Sequence[int], lanes: np.ndarray, coding: Coding, *region: Region) -> View:
        return View.new((self.images, *size[:2], int(lanes[-1]) + 1), coding, *region)

    def copy(self, source: Map, target: View, tally: bool = False) -> None:
        """The channels keep their lanes."""
        lanes = maps.lanes_of(source)
        zero = 0 if target.buffer.region == Region.OUTPUT else target.coding.zero
        post = stages.only(stages.coding_scale(_range(source), target.coding))
        layer = self.layer(
            lanes,
            np.ones((len(lanes), 1, 1, 1)),
            post,
            source=source,
            depthwise=True,
            shape=target.shape[:3],
            second=None if tally else Destination(target, zero * (target.coding.step == 1)),
            tally=tally,
        )
        self.layers.append(layer)

    def recoded(self, source: Map, coding: Coding, *region: Region) -> Map:
        lanes = maps.lanes_of(source)
        self.copy(source, target := self.new(source[0].shape[1:], lanes, coding, *region))
        return maps.with_gaps(target, lanes)

    def common_coding(self, source: Map) -> Coding:
        codings = {view.coding for view in source}
        return codings.pop() if len(codings) == 1 else Coding.holding(*_range(source)[:2])

    def selected(self, source: Map, channels: np.ndarray, lanes: np.ndarray) -> Map:
        """Put some channels into other lanes, by a convolution of their codes with 0 and 1."""
        coding = self.common_coding(source)
        if any(view.coding != coding for view in source):
            source = self.recoded(source, coding)
        weights = np.zeros((len(channels), 1, 1, maps.channels_of(source)), np.int16)
        weights[np.arange(len(channels)), 0, 0, channels] = 1
        target = self.new(source[0].shape[1:], lanes, coding)
        codes = Coding(0, 1, min(coding.top, BYTES.top))
        for index, half in enumerate(target.halves()):
            layer = self.layer(
                lanes,
                weights,
                stages.only(Scale(0, codes.top)),
                source=tuple(replace(view.halves()[index], coding=codes) for view in source),
                depthwise=False,
                shape=target.shape[:3],
                second=Destination(half, 0),
            )
            self.layers.append(layer)
        return maps.with_gaps(target, lanes)

    def in_lanes(self, source: Map, lanes: np.ndarray) -> Map:
        if np.array_equal(maps.lanes_of(source), lanes):
            return source
        return self.selected(source, np.arange(len(lanes)), lanes)

    def gathered(self, source: Map, channels: np.ndarray) -> Map:
        picked = maps.addressed(source, channels)
        return picked or self.selected(source, channels, np.arange(len(channels)))

    # Operators that only move values

    def move(self, operator: Operator) -> Map:
        source, size = self.maps[operator.input.name], operator.out_shape[:2]
        if isinstance(operator, Concat):
            return tuple(view for tensor in operator.inputs for view in self.maps[tensor.name])
        if isinstance(operator, Gather):
            return self.gathered(source, operator.indices)
        if isinstance(operator, Pool):
            return tuple(view.sampled((0, 0), operator.window.stride, size) for view in source)
        if isinstance(operator, SpaceToDepth):
            corners = product(*map(range, operator.block))
            return tuple(
                v.sampled(corner, operator.block, size) for corner in corners for v in source
            )
        if isinstance(operator, Upsample):
            block, parts = operator.factor, [source] * (operator.factor[0] * operator.factor[1])
        elif isinstance(operator, DepthToSpace):
            block, lanes = operator.block, np.arange(operator.output.channels)
            parts = [
                self.in_lanes(self.gathered(source, channels), lanes)
                for channels in np.arange(operator.input.channels).reshape(-1, len(lanes))
            ]
        else:
            raise refuse(operator, f"the engine has no {type(operator).__name__}")
        lanes = maps.lanes_of(parts[0])
        target = self.new(size, lanes, self.common_coding(source))
        for corner, part in zip(product(*map(range, block)), parts, strict=True):
            self.copy(part, target.sampled(corner, block, part[0].shape[1:3]))
        return maps.with_gaps(target, lanes)

    # Sums of whole maps

    def tally(self, source: Map, layer: Layer) -> None:
        """Do a layer whose window covers a large map, from the store unit's tallies."""
        pixels, lanes = layer.window.taps, maps.lanes_of(source)
        coding = self.common_coding(source)
        coding = coding if coding.step == 1 else Coding.holding(-1, 1)
        coarse = pixels * coding.top >= MAX_TALLY
        first = layer.post.first
        bias = first.bias - first.gain * pixels * coding.zero
        if coarse:
            if (first.gain > 1).any() or first.shift < COARSE_BITS or (bias % 2**COARSE_BITS).any():
                raise refuse(self.operators[0], f"its sums reach {MAX_TALLY:,}")
            first, bias = replace(first, shift=first.shift - COARSE_BITS), bias >> COARSE_BITS
        post = layer.post._replace(first=replace(first, bias=bias))

        # The layer that has just written the map can tally it as it goes.
        last = self.layers[-1] if self.layers else None
        writes = (
            last and last.second and (last.second.view,) == source and source[0].coding == coding
        )
        at_once = writes and self.images == 1 and layer.blocks <= RUN_BLOCKS
        for image, start in product(
            range(self.images), range(0, len(layer.weights), RUN_BLOCKS * BLOCK)
        ):
            stop = min(start + RUN_BLOCKS * BLOCK, len(layer.weights))

            def part(destination: Destination | None) -> Destination | None:
                return destination and destination._replace(
                    view=destination.view.image(image).picked(start, stop - start)  # noqa: B023
                )

            if last and at_once:
                self.layers[-1] = replace(last, tally=True)
            else:
                picked = self.gathered(source, np.flatnonzero((lanes >= start) & (lanes < stop)))
                picked = tuple(view.image(image) for view in picked)
                self.copy(picked, replace(picked[0], coding=coding), tally=True)
                codes = stages.only(Scale(0, coding.top, bias=np.full(1, coding.zero)))
                self.layers[-1] = replace(
                    self.layers[-1], post=codes.in_lanes(maps.lanes_of(picked))
                )
            sums = replace(
                layer,
                source=(),
                weights=layer.weights[start:stop, :1, :1],
                window=POINT,
                post=post.picked(slice(start, stop)),
                shape=(1, 1, 1),
                second=part(layer.second),
                third=part(layer.third),
                coarse=coarse,
            )
            self.layers.append(sums)

    def add(self, layer: Layer, is_sum: bool) -> None:
        source = layer.source
        whole = is_sum and layer.window[::3] == (source[0].shape[1:3], (0, 0, 0, 0))
        narrow = _range(source).high - _range(source).low <= BYTES.top
        if whole and narrow and layer.window.taps > MAX_SUMMED_TAPS and not layer.side:
            self.tally(source, layer)
        else:
            self.layers.extend(_by_edges(layer))

    def gate(self, operator: DynamicScale, source: Map, narrow: bool) -> Gate:
        """Work out the channel factors."""
        channels = operator.input.channels
        lanes, kernel = np.arange(channels), operator.input.shape[:2]
        means, factors = (self.new((1, 1), lanes, SIGNED_BYTES) for _ in range(2))
        averaging = self.layer(
            lanes,
            np.ones((channels, 1, 1, 1)),
            stages.only(Scale.narrowing(operator.mean_shift)),
            source=source,
            depthwise=True,
            window=Window(kernel),
            shape=(self.images, 1, 1),
            second=Destination(means, SIGNED_BYTES.zero),
        )
        self.add(_over_window(averaging), is_sum=True)
        band = sum(
            tap * np.eye(channels, k=k - 1, dtype=np.int16)
            for k, tap in enumerate(operator.channel_kernel)
        )
        sliding = self.layer(
            lanes,
            np.reshape(band, (channels, 1, 1, channels)),
            stages.only(Scale.narrowing(operator.channel_shift)),
            source=(means.as_row(),),
            depthwise=False,
            shape=(1, 1, self.images),
            second=Destination(factors.as_row(), 0),
        )
        self.layers.append(sliding)
        return Gate(operator.spatial_kernel, operator.spatial_shift, factors, narrow)

    # Chains

    def source(self, chain: Chain, pad_value: int | None) -> Map:
        """The chain's input, in a form that its first stage takes."""
        source, front, tensor = self.maps[chain.source.name], chain.front, chain.source
        if isinstance(front, DynamicScale):
            source = self.in_lanes(source, np.arange(tensor.channels))
            usual = len(source) == 1 and source[0].coding == SIGNED_BYTES
            return source if usual else self.recoded(source, SIGNED_BYTES)
        dense = isinstance(front, Conv) and not front.depthwise
        mixed = dense and len({view.coding.step for view in source}) > 1
        if mixed or (
            pad_value is not None and any(v.coding.code(pad_value) is None for v in source)
        ):
            low, high = _range(source)[:2]
            pad = pad_value or 0
            source = self.recoded(source, Coding.holding(min(low, pad), max(high, pad)))
        wide = any(view.coding.wide for view in source)
        if wide and (dense or pad_value is not None or (chain.pool and chain.main == [chain.pool])):
            raise refuse(
                chain.main[0], f"its input has {tensor.type.bits} bits, and the limit is 8"
            )
        return source

    def is_output(self, tensor: Tensor) -> bool:
        """Whether a tensor is wanted only as an output, or as a part of one."""
        readers = self.graph.readers[tensor.name]
        return all(isinstance(op, Concat) and self.is_output(op.output) for op in readers)

    def destination(
        self, tensor: Tensor, lanes: np.ndarray, held: Held, alone: bool
    ) -> Destination:
        values = [held.step * number + held.base for number in held[:2]]
        coding = maps.SIGNS if held.step == 2 else Coding.holding(*values)
        gated = any(isinstance(op, DynamicScale) for op in self.graph.readers[tensor.name])
        if gated and tensor.low < 0 and held.step == 1:
            coding = SIGNED_BYTES
        if alone and held.step == 1 and self.is_output(tensor):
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

        side = self.in_lanes(self.maps[chain.side.name], lanes) if chain.side else ()
        post, held, third_held = stages.post_of(chain, _range(source), side)
        gate = None
        if isinstance(front, DynamicScale):
            gate = self.gate(front, source, narrow=chain.first is not None)
        stored = not (chain.third and self.graph.only_reader(chain.result))
        layer = self.layer(
            lanes,
            weights,
            post,
            source=source,
            depthwise=depthwise,
            window=window,
            pad_value=pad_value,
            pool=chain.pool.window if chain.pool else POINT,
            side=side,
            gate=gate,
            shape=(self.images, *chain.result.shape[:2]),
            second=self.destination(chain.result, lanes, held, not chain.third) if stored else None,
            third=chain.third and self.destination(chain.third.output, lanes, third_held, False),
        )
        if chain.main == [chain.pool]:  # Padding is then the least value, and edges need no care.
            self.layers.append(layer)
        else:
            self.add(
                _over_window(layer) if isinstance(front, Pool) else layer, isinstance(front, Pool)
            )

    def output(self, tensor: Tensor) -> Map:
        """Runs of views that are not yet in the output buffer are copied there."""
        self.operators = (
            (self.graph.writers[tensor.name],) if tensor.name in self.graph.writers else ()
        )
        return tuple(
            part
            for view in self.maps[tensor.name]
            for part in (
                (view,)
                if view.buffer.region == Region.OUTPUT
                else self.recoded((view,), OUTPUT, Region.OUTPUT)
            )
        )


def _over_window(layer: Layer) -> Layer:
    """Give every tap of the window the weight that the first has."""
    shape = len(layer.weights), *layer.window.kernel, 1
    return replace(layer, weights=np.broadcast_to(layer.weights, shape))


def _by_edges(layer: Layer) -> Iterator[Layer]:
    """A layer for the pool's whole windows, and one for each edge that cuts them short."""
    spans = []
    for axis, size in enumerate(layer.shape[1:]):
        kernel, short = layer.pool.kernel[axis], max(layer.pool.pads[axis + 2], 0)
        short = short if size * kernel > layer.window.size(layer.source[0].shape[1:])[axis] else 0
        last = layer.window.size(layer.source[0].shape[1:])[axis] - (size - 1) * kernel
        spans.append([(0, size - 1, kernel), (size - 1, 1, last)] if short else [(0, size, kernel)])
    if len(spans[0]) == len(spans[1]) == 1:
        yield layer
        return
    for down, across in product(*spans):
        corner, size, kernel = zip(down, across, strict=True)
        if 0 in size:
            continue
        skipped = np.multiply(corner, layer.pool.stride).tolist()
        top, left = np.subtract(layer.window.pads[:2], np.multiply(skipped, layer.window.stride))
        second, third = (
            d and d._replace(view=d.view.sampled(corner, (1, 1), size))
            for d in (layer.second, layer.third)
        )
        yield replace(
            layer,
            window=layer.window._replace(pads=(int(top), int(left), 0, 0)),
            pool=layer.pool._replace(kernel=kernel),
            side=tuple(
                view.sampled(skipped, (1, 1), np.subtract(view.shape[1:3], skipped).tolist())
                for view in layer.side
            ),
            shape=(layer.shape[0], *size),
            second=second,
            third=third,
        )


def lower(graph: Graph, source: View) -> Lowered:
    """The layers that compute a graph on each image of `source`."""
    graph = prepare(graph)
    lowering = _Lowering(graph, source)
    for chain in chains(graph):
        lowering.operators = chain.operators
        if chain.front and is_movement(chain.front):
            lowering.maps[chain.result.name] = lowering.move(chain.front)
        else:
            lowering.compute(chain)
    outputs = [lowering.output(tensor) for tensor in graph.outputs]
    return Lowered(lowering.layers, outputs)
