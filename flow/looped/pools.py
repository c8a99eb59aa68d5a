"""Max pools: those that end a layer, and those that are a layer."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from irdc.flow.graph.window import Window
from irdc.flow.looped import maps
from irdc.flow.looped.layer import POINT, Layer
from irdc.flow.looped.post import SECOND_BIAS_BITS, Scale


def _spans(size: int, kernel: int, length: int) -> list[tuple[int, int, int]]:
    """The first, the number and the kernel of an axis's whole windows, and of one cut short."""
    last = length - (size - 1) * kernel
    spans = [(0, size - 1, kernel), (size - 1, 1, last)] if last < kernel else [(0, size, kernel)]
    return [span for span in spans if span[1]]


def by_edges(layer: Layer) -> Iterator[Layer]:
    """A layer for its pool's whole windows, and one for each edge that cuts them short."""
    unpooled = layer.window.size(layer.source[0].shape[1:])
    for down, across in product(*map(_spans, layer.shape[1:], layer.pool.kernel, unpooled)):
        corner, size, kernel = ((down[n], across[n]) for n in range(3))
        skipped = np.multiply(corner, layer.pool.stride)
        top, left = (layer.window.pads[:2] - skipped * layer.window.stride).tolist()
        second, third = (
            d and d._replace(view=d.view.sampled(corner, (1, 1), size))
            for d in (layer.second, layer.third)
        )
        rest = skipped.tolist(), (1, 1), (unpooled - skipped).tolist()
        yield replace(
            layer,
            window=layer.window._replace(pads=(top, left, 0, 0)),
            pool=layer.pool._replace(kernel=kernel),
            side=tuple(view.sampled(*rest) for view in layer.side),
            shape=(layer.shape[0], *size),
            second=second,
            third=third,
        )


def _any_positive(layer: Layer) -> Layer:
    """The greatest of some signs is +1 unless they add up to the least that they can."""
    first = Scale(0, 1, bias=np.full(1, layer.pool.taps)).in_lanes(maps.lanes_of(layer.source))
    weights = np.tile(layer.weights, (1, *layer.pool.kernel, 1))
    post = layer.post._replace(first=first)
    return replace(layer, weights=weights, window=layer.pool, pool=POINT, post=post)


def _two_at_a_time(layer: Layer) -> Layer:
    """max(a, b) = max(b − a, 0) + a"""
    low, high = maps.bounds(layer.source)
    lanes, zeros = maps.lanes_of(layer.source), maps.per_channel(layer.source, "zero")
    steps = maps.per_channel(layer.source, "step")
    second = Scale(low, high, bias=-zeros, side_gain=steps).coarse(SECOND_BIAS_BITS)
    assert second is not None
    return replace(
        layer,
        weights=layer.weights * np.array([[-1], [1]], np.int16),
        window=Window((1, 2)),
        post=layer.post._replace(
            first=Scale(0, high - low).in_lanes(lanes), second=second.in_lanes(lanes)
        ),
        own_side=True,
    )


def quickened(layer: Layer) -> Layer:
    """A layer that only pools, with fewer sums to leave the array, since those are its limit."""
    if layer.pool.taps == 1:
        return layer
    signs = all(view.coding == maps.SIGNS for view in layer.source)
    return _any_positive(layer) if signs else _two_at_a_time(layer)
