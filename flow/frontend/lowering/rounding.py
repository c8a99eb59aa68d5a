"""Rounds a sum of terms to a grid, with requantisers, adds and thresholds.

Only a convolution's own sums are ever wider than 16 bits, so that either schedule can store any
other tensor. Terms that are wider are rounded to 16 bits before they meet.
"""

from dataclasses import replace

import numpy as np

from irdc.flow.frontend.lowering.builder import Builder
from irdc.flow.frontend.lowering.values import Grid, Term, Value, is_uniform, require
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops import requant
from irdc.flow.graph.ops.add import Add
from irdc.flow.graph.ops.conv import FLOAT32_BITS, WEIGHT, Conv
from irdc.flow.graph.ops.requant import Requant
from irdc.flow.graph.ops.threshold import Threshold
from irdc.model.integer.types import OUTPUT, Integer

STORED = OUTPUT
_LARGEST_SUM = 2 ** (FLOAT32_BITS - 1) - 1  # The file's own float32 sums are inexact beyond.
_SLIGHT = 1e-6


def _ends(builder: Builder, term: Term) -> np.ndarray:
    """[2, channels]: the range of the term's integers, after its clip."""
    return builder.reach(term.tensor).clip(-_LARGEST_SUM, _LARGEST_SUM).clip(term.low, term.high)


def span(builder: Builder, value: Value) -> np.ndarray:
    """[2, channels]: the least and greatest real values."""
    return np.sum([np.sort(_ends(builder, t) * t.gain + t.bias, 0) for t in value.terms], 0)


def _fixed_point(terms: list[Term], gain: np.ndarray, bias: np.ndarray, ties: bool) -> dict:
    """The integers with which a requantiser or an add gives ⌊Σ gain·x + bias⌋."""
    whole, _, shift = requant.fixed_point(gain, np.zeros(1))
    largest, unit = np.abs(whole).max(), 2.0**shift
    require(largest < 2 ** (requant.MAX_GAIN_BITS - 1), "its step is too fine for its input's")
    # The bias makes up for the rounding of the gains where the result is 0, or failing that near.
    centre = np.array([[(t.tensor.low + t.tensor.high) // 2] for t in terms], float)
    if len(terms) == 1:
        at_zero = np.divide(-bias, gain, out=np.zeros(gain.shape), where=gain != 0)
        centre = at_zero.clip(terms[0].tensor.low, terms[0].tensor.high)
    offset = np.floor(bias * unit + ((gain * unit - whole) * centre).sum(0))
    offset = offset.clip(-(2**60), 2**60).astype(np.int64)

    exact = (whole == gain * unit).all() and largest < 2 ** (requant.MAX_GAIN_BITS - 2)
    reached = offset % np.gcd(np.gcd.reduce(whole), 2**shift) == 0
    even = bool(ties and exact and ((offset == bias * unit) & reached).any())
    if even:  # One more bit, set where the bias was cut short, tells a tie from a near miss.
        whole, offset, shift = 2 * whole, 2 * offset + (offset != bias * unit), shift + 1
    return {"gain": whole, "bias": offset, "shift": shift, "even": even}


def _round(builder: Builder, terms: list[Term], grid: Grid) -> Tensor:
    """One or two terms that do not clip. It costs nothing if it changes nothing."""
    gain = np.array([term.gain for term in terms]) / grid.scale
    bias = sum(term.bias for term in terms) / grid.scale + grid.zero
    bias = bias + {"Round": 0.5, "Floor": 0, "Ceil": 1 - _SLIGHT}[grid.rounding]
    fields = _fixed_point(terms, gain, bias, grid.rounding == "Round")
    tensors, low, high = [term.tensor for term in terms], grid.low, grid.high
    if Integer.holding(low, high).bits > STORED.bits:
        ends = grid.integers(span(builder, Value(tuple(terms))))
        low, high = max(low, int(ends.min()) - 1), min(high, int(ends.max()) + 1)

    # Beyond this a channel always saturates, and the bias would only be wider.
    bits = np.array([[tensor.type.bits] for tensor in tensors])
    limit = (np.abs(fields["gain"]) << bits).sum(0) + (1 + max(high, -low) << fields["shift"])
    fields["bias"] = fields["bias"].clip(-limit, limit)
    if len(terms) == 2:
        if is_uniform(fields["bias"]) and all(map(is_uniform, fields["gain"])):
            fields |= {"gain": fields["gain"][:, :1], "bias": fields["bias"][:1]}
        return builder.add(Add, *tensors, low=low, high=high, **fields)

    (tensor,), fields["gain"] = tensors, fields["gain"][0]
    require(tensor.type.bits <= requant.MAX_IN_BITS, "its sums need more than 32 bits")
    ends = np.array([[tensor.low], [tensor.high]])
    results = requant.shifted(
        ends * fields["gain"] + fields["bias"], fields["shift"], fields["even"]
    )
    if (results == ends).all() and low <= tensor.low and tensor.high <= high and not tensor.bipolar:
        return tensor
    return builder.add(Requant, tensor, low=low, high=high, **fields)


def _spread(builder: Builder, terms: list[Term], ends: np.ndarray) -> Term:
    """The terms' sum, clipped to these real ends, on a grid that has its 16 bits between them."""
    scale = (ends[1] - ends[0]) / (STORED.high - STORED.low)
    # Ends less than two of the terms' own steps apart would need a gain that is too large.
    finest = np.abs([term.gain for term in terms]).max(0) / STORED.high
    step = np.where(scale > 0, np.maximum(scale, finest), np.inf)
    grid = Grid(step, STORED.low - ends[0] / step, STORED.low, STORED.high)
    return Term.of(_round(builder, terms, grid), scale, ends[0] - STORED.low * scale)


def stored(builder: Builder, term: Term, needed: np.ndarray | None = None) -> Term:
    """The same with at most 16 bits and no clip: exactly, if its integers fit.

    Only real values within `needed`, [2, channels], need be told apart.
    """
    if term.tensor.type.bits <= STORED.bits and not term.clips:
        return term
    ends = _ends(builder, term)
    low, high = int(np.floor(ends.min())), int(np.ceil(ends.max()))
    cuts = np.array([term.low, term.high]).clip(low, high)
    if np.abs(cuts - [[low], [high]]).max() < _SLIGHT and STORED.low <= low <= high <= STORED.high:
        return Term.of(builder.scaled(term.tensor, 1, 0, low, high), term.gain, term.bias)
    real = np.sort(ends * term.gain + term.bias, 0)
    return _spread(builder, [term], real if needed is None else needed.clip(*real))


def _pair(builder: Builder, terms: list[Term]) -> Term:
    """Two stored terms as one: exactly, if they have one gain and their sum fits."""
    a, b = terms
    low, high = a.tensor.low + b.tensor.low, a.tensor.high + b.tensor.high
    if np.array_equal(a.gain, b.gain) and STORED.low <= low and high <= STORED.high:
        total = builder.add(Add, a.tensor, b.tensor, low=low, high=high)
        return Term.of(total, a.gain, a.bias + b.bias)
    return _spread(builder, terms, span(builder, Value((a, b))))


def _at_most_two(builder: Builder, value: Value, needed: np.ndarray) -> list[Term]:
    """Terms that one operator can round, where only real values within `needed` matter."""
    if value.only:
        return [value.only]
    total, terms = span(builder, value), []
    for term in value.terms:
        others = total - span(builder, Value((term,)))
        terms.append(stored(builder, term, needed - others[::-1]))
    while len(terms) > 2:  # The smallest first, which keeps the most bits.
        terms.sort(key=lambda term: np.ptp(span(builder, Value((term,))), 0).max())
        terms[:2] = [_pair(builder, terms[:2])]
    return terms


def single(builder: Builder, value: Value) -> Term:
    """One term that does not clip."""
    terms = _at_most_two(builder, value, span(builder, value))
    return _pair(builder, terms) if terms[1:] else terms[0]


def rising(builder: Builder, term: Term) -> Term:
    """The same with no negative gain. A convolution's weights take the signs for nothing."""
    if (term.gain >= 0).all():
        return term
    signs, writer = np.where(term.gain < 0, -1, 1), builder.writer(term.tensor)
    if isinstance(writer, Conv) and writer.weights.min() > WEIGHT.low:
        negated = writer.weights * signs.astype(np.int8).reshape(-1, 1, 1, 1)
        tensor = builder.extend([replace(writer, name=builder.name(), weights=negated)])
    else:
        bound = max(term.tensor.high, -term.tensor.low)
        tensor = builder.scaled(term.tensor, signs, 0, -bound, bound)
    return Term.of(tensor, term.gain * signs, term.bias)


def _signs(builder: Builder, value: Value) -> Tensor:
    """+1 where the value is 0 or more."""
    if not value.only:
        step = np.abs([term.gain for term in value.terms]).max(0)
        below = Grid(np.where(step > 0, step, 1), np.zeros(1), -1, 0, "Floor")
        value = Value.of(quantise(builder, value, below))
    tensor, gain, bias, *_ = rising(builder, value.terms[0])
    levels = np.divide(-bias, gain, out=np.where(bias < 0, np.inf, -np.inf), where=gain != 0)
    thresholds = np.ceil(levels).clip(tensor.low, tensor.high + 1).astype(np.int64)
    if tensor.bipolar and ((thresholds == 0) | (thresholds == 1)).all():
        return tensor
    return builder.add(Threshold, tensor, thresholds=thresholds)


def quantise(builder: Builder, value: Value, grid: Grid) -> Tensor:
    if grid.signs:
        return _signs(builder, value.affine(1, grid.zero * grid.scale))
    limits = np.array([[grid.low - 1], [grid.high + 1]])
    return _round(builder, _at_most_two(builder, value, (limits - grid.zero) * grid.scale), grid)
