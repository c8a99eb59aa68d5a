"""Sums over windows and over whole maps, and the gate's channel factors, which start from those."""

from dataclasses import replace
from itertools import product

import numpy as np

from irdc.flow.graph.ops.dynamic_scale import DynamicScale
from irdc.flow.graph.window import Window
from irdc.flow.looped import maps
from irdc.flow.looped.builder import Builder
from irdc.flow.looped.isa import BLOCK, COARSE_BITS, RUN_BLOCKS, SUM_BITS
from irdc.flow.looped.layer import POINT, Destination, Gate, Layer, refuse
from irdc.flow.looped.maps import SIGNED_BYTES, Coding, Map
from irdc.flow.looped.post import Post, Scale

MAX_SUMMED_TAPS = 64  # In a batch, a smaller map is quicker to add up in the array.
MAX_TALLY = 2 ** (SUM_BITS - 1)
TALLIED_LANES = RUN_BLOCKS * BLOCK


def _of_tallies(layer: Layer, coding: Coding) -> Layer:
    """A layer that sums a map, as one that takes the tallies of that map's codes."""
    pixels, first = layer.window.taps, layer.post.first
    bias, shift = first.bias - first.gain * pixels * coding.zero, first.shift
    if coarse := pixels * coding.top >= MAX_TALLY:
        if pixels * coding.top >= MAX_TALLY << COARSE_BITS:
            most = ((MAX_TALLY << COARSE_BITS) - 1) // coding.top
            raise refuse(layer.operators[0], f"it adds up more than {most:,} pixels")
        if first.gain.max() > 1 or shift < COARSE_BITS or (bias % 2**COARSE_BITS).any():
            raise refuse(layer.operators[0], f"its sums can reach {MAX_TALLY:,}")
        bias, shift = bias >> COARSE_BITS, shift - COARSE_BITS
    post = layer.post._replace(first=replace(first, bias=bias, shift=shift))
    return replace(layer, source=(), window=POINT, post=post, shape=(1, 1, 1), coarse=coarse)


def _share(layer: Layer, image: int, start: int) -> Layer:
    """For one image, and as many lanes as there are tallies."""
    lanes = slice(start, start + TALLIED_LANES)
    weights = layer.weights[lanes]
    second, third = (
        d and d._replace(view=d.view.image(image).picked(start, len(weights)))
        for d in (layer.second, layer.third)
    )
    return replace(
        layer, weights=weights, post=layer.post.picked(lanes), second=second, third=third
    )


def add_sums(builder: Builder, layer: Layer) -> None:
    """Add a pointwise layer whose weights stand for every tap of its window."""
    source, window = layer.source, layer.window
    coding = Coding.holding(*maps.bounds(source))
    whole = (window.kernel, window.pads) == (source[0].shape[1:3], POINT.pads)
    small = builder.images > 1 and window.taps <= MAX_SUMMED_TAPS
    if small or not whole or coding.wide or layer.side:
        weights = np.broadcast_to(layer.weights, (len(layer.weights), *window.kernel, 1))
        builder.layers.append(replace(layer, weights=weights))
        return

    sums, last = _of_tallies(layer, coding), builder.layers[-1] if builder.layers else None
    writes = last and last.second and (last.second.view,) == source and source[0].coding == coding
    if last and writes and builder.images == 1:  # It can tally the map as it writes it.
        if layer.blocks <= RUN_BLOCKS:
            builder.layers[-1:] = replace(last, tally=True), sums
            return
        if not (last.depthwise or last.side):
            both = replace(last, tally=True), replace(sums, operators=last.operators)
            starts = range(0, len(layer.weights), TALLIED_LANES)
            builder.layers[-1:] = [_share(each, 0, start) for start in starts for each in both]
            return
    lanes, codes = maps.lanes_of(source), Scale(0, coding.top, bias=np.full(1, coding.zero))
    for image, start in product(range(builder.images), range(0, lanes[-1] + 1, TALLIED_LANES)):
        picked = builder.gathered(
            source, np.flatnonzero(lanes // TALLIED_LANES == start // TALLIED_LANES)
        )
        own = tuple(view.image(image) for view in picked)
        builder.layers.append(builder.pointwise(own, Post.of(codes), tally=True))
        builder.layers.append(_share(sums, image, start))


def add_gate(builder: Builder, gate: DynamicScale, source: Map, narrow: bool) -> Gate:
    """Add the layers that work out the channel factors."""
    images, lanes = builder.images, np.arange(gate.input.channels)
    means, factors = (builder.new((1, 1), lanes, SIGNED_BYTES) for _ in range(2))
    averaging = builder.pointwise(
        source,
        Post.of(Scale.narrowing(gate.mean_shift)),
        window=Window(gate.input.shape[:2]),
        shape=(images, 1, 1),
        second=Destination(means, SIGNED_BYTES.zero),
    )
    add_sums(builder, averaging)
    band = np.zeros((len(lanes), 1, 1, len(lanes) + 2), np.int16)
    for place, weight in enumerate(gate.channel_kernel):
        band[lanes, 0, 0, lanes + place] = weight
    sliding = builder.layer(
        lanes,
        band[..., 1:-1],
        Post.of(Scale.narrowing(gate.channel_shift)),
        source=(means.as_row(),),
        depthwise=False,
        shape=(1, 1, images),
        second=Destination(factors.as_row(), 0),
    )
    builder.layers.append(sliding)
    return Gate(gate.spatial_kernel, gate.spatial_shift, factors, narrow)
