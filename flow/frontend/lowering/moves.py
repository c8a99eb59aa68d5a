"""Moving and pooling values: each is done to every term of a sum."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from irdc.flow.frontend.lowering import products, rounding
from irdc.flow.frontend.lowering.builder import Builder
from irdc.flow.frontend.lowering.values import Grid, Term, Value
from irdc.flow.graph import Operator
from irdc.flow.graph.ops.blocks import DepthToSpace, SpaceToDepth
from irdc.flow.graph.ops.pool import SUM, Pool
from irdc.flow.graph.window import Pads, Pair, Window


def _terms(builder: Builder, value: Value) -> list[Term]:
    return [rounding.stored(builder, term) for term in value.terms]


def moved(builder: Builder, value: Value, kind: type[Operator], **fields: Any) -> Value:
    """By an operator that keeps each channel's values in that channel, or in copies of it."""
    terms = []
    for term in _terms(builder, value):
        tensor = builder.add(kind, term.tensor, **fields)
        gain, bias = (np.resize(x, tensor.channels) for x in (term.gain, term.bias))
        terms.append(Term.of(tensor, gain, bias))
    return Value(tuple(terms))


def gather(builder: Builder, value: Value, channels: np.ndarray) -> Value:
    terms = (
        Term.of(builder.gather(term.tensor, channels), term.gain[channels], term.bias[channels])
        for term in _terms(builder, value)
    )
    return Value(tuple(terms))


def as_vector(builder: Builder, value: Value) -> Value:
    """A flat value as one pixel, with its values in the file's order."""
    tensor = value.terms[0].tensor
    if not value.flat or tensor.pixels == 1:
        return Value(value.terms)
    order = np.arange(tensor.pixels * tensor.channels).reshape(tensor.pixels, -1).T.ravel()
    return gather(builder, moved(builder, value, SpaceToDepth, block=tensor.shape[:2]), order)


def concat(builder: Builder, values: Sequence[Value]) -> Value:
    """A value that has fewer terms than the others lends them a tensor, with a gain of 0."""
    columns, terms = [_terms(builder, value) for value in values], []
    for row in zip_longest(*columns):
        parts = [term or Term.of(own[0].tensor, 0) for term, own in zip(row, columns, strict=True)]
        tensor = builder.concat([part.tensor for part in parts])
        gain, bias = np.hstack([(part.gain, part.bias) for part in parts])
        terms.append(Term.of(tensor, gain, bias))
    return Value(tuple(terms))


def depth_to_space(builder: Builder, value: Value, block: Pair) -> Value:
    """The channels that become one channel's pixels must first share a scale."""
    terms, count = _terms(builder, value), block[0] * block[1]
    if any(np.ptp(np.reshape((t.gain, t.bias), (2, count, -1)), 1).any() for t in terms):
        largest = np.abs(rounding.span(builder, value)).reshape(2 * count, -1).max(0)
        step = np.tile(largest.clip(1e-30) / rounding.STORED.high, count)
        grid = Grid(step, np.zeros(1), rounding.STORED.low, rounding.STORED.high)
        return moved(
            builder, grid.value(rounding.quantise(builder, value, grid)), DepthToSpace, block=block
        )
    return moved(builder, Value(tuple(terms)), DepthToSpace, block=block)


def pad(builder: Builder, value: Value, pads: Pads, fill: float) -> Value:
    """As a convolution that copies each channel."""
    channels = value.terms[0].tensor.channels
    ones = np.ones((channels, 1, 1, 1), np.int8)
    padded = products.convolve(builder, value, ones, Window((1, 1), pads=pads), channels, fill)
    return Value(
        tuple(byte for term in _terms(builder, padded) for byte in products.in_bytes(builder, term))
    )


def max_pool(builder: Builder, value: Value, window: Window, rule: str) -> Value:
    term = rounding.rising(builder, rounding.single(builder, value))
    return moved(builder, Value((term,)), Pool, rule=rule, window=window)


def sum_pool(builder: Builder, value: Value, window: Window) -> Value:
    """Padding adds 0."""
    terms = _terms(builder, value)
    if any(window.pads) and any(term.bias.any() for term in terms):
        ones = np.ones((terms[0].tensor.channels, *window.kernel, 1), np.int8)
        return products.convolve(builder, Value(tuple(terms)), ones, window, len(ones))
    summed = tuple(term._replace(bias=term.bias * window.taps) for term in terms)
    return moved(builder, Value(summed), Pool, rule=SUM, window=window)
