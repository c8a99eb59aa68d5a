"""Any function of one value, as lookup tables.

A table has 1,024 entries and serves every channel. Before a quantiser, that is often exact. Where
it is not, an add places each of the quantiser's steps within its entry, to one part in 32.
"""

import numpy as np

from irdc.flow.frontend.lowering import rounding
from irdc.flow.frontend.lowering.builder import Builder
from irdc.flow.frontend.lowering.values import Grid, Term, Value, require
from irdc.flow.frontend.pointwise import Function, changing
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops.add import Add
from irdc.flow.graph.ops.lookup import MAX_IN_BITS, Lookup

ENTRIES = 1 << MAX_IN_BITS
_FINE_BITS = 5  # With the index's ten and a sign, they fill a stored tensor.
_FAR = 32.0  # Where every usual activation has long been a straight line.


def levels(term: Term) -> np.ndarray | None:
    """[n, channels]: every real value of a term, if they are few enough for a table."""
    tensor = term.tensor
    if tensor.type.bits > MAX_IN_BITS or tensor.bipolar:
        return None
    return np.arange(tensor.low, tensor.high + 1)[:, None] * term.gain + term.bias


def tabulated(builder: Builder, tensor: Tensor, results: np.ndarray) -> Tensor | None:
    """The results for each of a tensor's `levels`, if one table can hold them."""
    if (results == results[:, :1]).all():
        return builder.add(Lookup, tensor, table=results[:, 0])
    if results.size > ENTRIES:
        return None
    starts = len(results) * np.arange(tensor.channels) - tensor.low
    index = builder.scaled(tensor, 1, starts, 0, results.size - 1)
    table = np.resize(results.T.ravel(), index.high + 1)
    return builder.add(Lookup, index, table=table)


def _cells(low: float, width: float, count: int) -> Grid:
    """The signed grid that numbers `count` cells of this width, from `low` on."""
    return Grid.of(width, -low / width - count // 2, -count // 2, count // 2 - 1, "Floor")


def _sample(function: Function, low: float, width: float, count: int) -> np.ndarray:
    """[count, 32]: the function across each cell."""
    points = low + width * (np.arange(count << _FINE_BITS) + 0.5) / 2**_FINE_BITS
    return function(points[:, None]).reshape(count, -1)


def _lookup(builder: Builder, value: Value, cells: Grid, table: np.ndarray) -> Tensor:
    index = rounding.quantise(builder, value, cells)
    return builder.add(Lookup, index, table=table[np.arange(index.low, index.high + 1) - cells.low])


def _overall(builder: Builder, value: Value) -> np.ndarray:
    low, high = rounding.span(builder, value)
    return np.array([low.min(), high.max()])


def exact_table(builder: Builder, value: Value, integers: Function, step: float) -> Tensor | None:
    """A table whose entries are half a step wide, if the integers never change within one."""
    low, high = changing(integers, _overall(builder, value))
    width = step / 2
    low = (low // width - 1) * width
    count = 1 << int((high - low) / width + 1).bit_length()
    if count > ENTRIES or np.ptp(samples := _sample(integers, low, width, count), 1).any():
        return None
    return _lookup(builder, value, _cells(low, width, count), samples[:, 0])


def refined_table(builder: Builder, value: Value, integers: Function) -> Tensor | None:
    """(table[x >> 5] + x) >> 5, which can rise by one anywhere within an entry."""
    low, high = changing(integers, _overall(builder, value))
    width, fine = (high - low) / (ENTRIES - 4), 1 << _FINE_BITS
    low -= 2 * width  # The entries at the ends also stand for everything beyond them.
    samples = _sample(integers, low, width, ENTRIES)
    rises = samples[:, -1] > samples[:, 0]
    sums = np.where(rises, samples.sum(1), fine * samples.mean(1).round()).astype(np.int64)
    table = sums - fine * np.arange(-ENTRIES // 2, ENTRIES // 2)
    if np.ptp(samples, 1).max() > 1 or np.abs(table).max() > rounding.STORED.high:
        return None
    x = rounding.quantise(builder, value, _cells(low, width / fine, ENTRIES * fine))
    entry = builder.scaled(x, 1, 0, -ENTRIES // 2, ENTRIES // 2 - 1, shift=_FINE_BITS)
    limits = {"low": int(samples.min()), "high": int(samples.max())}
    return builder.add(Add, builder.add(Lookup, entry, table=table), x, shift=_FINE_BITS, **limits)


def _in_steps(results: np.ndarray) -> tuple[np.ndarray, float]:
    step = max(np.abs(results).max(), 1e-30) / rounding.STORED.high
    return np.rint(results / step).astype(np.int64), step


def expanded(builder: Builder, value: Value, function: Function) -> Value:
    """An activation with no quantiser: a ramp on each side of 0, and a table of the rest."""
    term = rounding.single(builder, value)
    if (few := levels(term)) is not None:
        results, step = _in_steps(function(few))
        if tensor := tabulated(builder, term.tensor, results):
            return Value.of(tensor, step)

    left, right = (
        np.diff(function(np.array([[x], [2 * x]])), axis=0)[0] / x for x in (-_FAR, _FAR)
    )

    def rest(x: np.ndarray) -> np.ndarray:
        return function(x) - left * np.minimum(x, 0) - right * np.maximum(x, 0)

    probe = rest(np.linspace(-3 * _FAR, 3 * _FAR, 769)[:, None])
    tolerance = 1e-3 * np.abs(probe).max() + 1e-4
    straight = max(np.ptp(probe[:256], 0).max(), np.ptp(probe[-256:], 0).max()) < tolerance
    alike = np.ptp(probe, 1).max() < tolerance
    require(straight and alike, "its activation needs a quantiser with one scale straight after it")

    sides = (left, (-np.inf, 0)), (right, (0, np.inf))
    terms = [
        Value((term.clipped(*side),)).affine(slope).terms[0]
        for slope, side in sides
        if np.abs(slope).max() > 1e-6
    ]
    if np.abs(probe).max() > tolerance or not terms:
        low, high = changing(rest, np.array([-_FAR, _FAR]), tolerance)
        width = (high - low) / ENTRIES
        table, step = _in_steps(_sample(lambda x: rest(x)[:, :1], low, width, ENTRIES).mean(1))
        terms.append(
            Term.of(_lookup(builder, Value((term,)), _cells(low, width, ENTRIES), table), step)
        )
    return Value(tuple(terms))
