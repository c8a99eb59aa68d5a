"""A layer's weights applied to a sum of terms, as convolutions of bytes with bytes.

Inputs that have scales of their own get a convolution each, so the result is a sum of terms too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irdc.flow.frontend.lowering import rounding
from irdc.flow.frontend.lowering.builder import Builder
from irdc.flow.frontend.lowering.values import Term, Value
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops.add import Add
from irdc.flow.graph.ops.blocks import SpaceToDepth
from irdc.flow.graph.ops.conv import WEIGHT, Conv
from irdc.flow.graph.ops.gather import Gather
from irdc.flow.graph.window import Window
from irdc.model.integer.types import Integer

BYTE_BITS = 8
_MOST_SCALES = 6  # With more, the weights take them, and are rounded to 15 bits.


class Piece(NamedTuple):
    """gain·(weights ∗ tensor), where the tensor is padded with `pad`."""

    tensor: Tensor
    weights: np.ndarray
    gain: np.ndarray
    pad: int = 0
    groups: int = 1


def _bits(*tensors: Tensor) -> int:
    return Integer.holding(min(x.low for x in tensors), max(x.high for x in tensors)).bits


def _merged(builder: Builder, terms: list[Term]) -> list[Term]:
    """Add terms of one scale first, if their sum is still a byte."""
    kept = terms[:1]
    for term in terms[1:]:
        last = kept[-1]
        ends = last.tensor.low + term.tensor.low, last.tensor.high + term.tensor.high
        if np.array_equal(last.gain, term.gain) and Integer.holding(*ends).bits <= BYTE_BITS:
            kept[-1] = rounding.single(builder, Value((last, term)))
        else:
            kept.append(term)
    return kept


def _by_scale(
    builder: Builder, term: Term, weights: np.ndarray, groups: int, padded: bool
) -> Iterator[tuple[Term, np.ndarray]]:
    """A dense layer's input in sets of channels that share a scale, and if padded a zero point."""
    kinds, owners = np.unique(np.c_[term.gain, term.bias * padded], axis=0, return_inverse=True)
    if groups > 1 or len(kinds) > _MOST_SCALES:
        yield term, weights
        return
    for index, (gain, _) in enumerate(kinds):
        channels = np.flatnonzero(owners == index)
        if gain or term.bias[channels].any() or len(kinds) == 1:
            part = Term.of(builder.gather(term.tensor, channels), gain, term.bias[channels])
            yield part, weights[..., channels]


def in_bytes(builder: Builder, term: Term) -> list[Term]:
    """A stored term as one or two of at most 8 bits."""
    tensor = term.tensor
    if tensor.type.bits <= BYTE_BITS:
        return [term]
    reach = builder.reach(tensor)
    low, high = int(reach.min()), int(reach.max())
    if Integer.holding(low, high).bits <= BYTE_BITS:
        return [term._replace(tensor=builder.scaled(tensor, 1, 0, low, high))]
    upper = builder.scaled(tensor, 1, 0, low >> BYTE_BITS, high >> BYTE_BITS, shift=BYTE_BITS)
    lower = builder.add(Add, tensor, upper, gain=np.array([[1], [-256]]), low=0, high=255)
    return [Term.of(upper, 256 * term.gain), Term.of(lower, term.gain, term.bias)]


def _for_filters(values: np.ndarray, weights: np.ndarray, groups: int) -> np.ndarray:
    """One value for each input channel, shaped to multiply the weights that read that channel."""
    return values.reshape(groups, 1, 1, -1).repeat(len(weights) // groups, 0)


def _pieces(
    builder: Builder, term: Term, weights: np.ndarray, groups: int, padded: bool
) -> tuple[list[Piece], np.ndarray]:
    """The convolutions of a term padded with a real 0, and the bias that is left over."""
    tensor, gains = term.tensor, _for_filters(term.gain, weights, groups)
    offsets = np.zeros((*weights.shape[:3], 1))
    if term.bias.any():
        offsets = (weights * _for_filters(term.bias, weights, groups)).sum(3, keepdims=True)
    pieces, pad = [], -1 if tensor.bipolar else 0
    if padded:
        pad = int(np.rint(np.median(-term.bias / np.where(term.gain, term.gain, 1))))
        holds = tensor.low <= pad <= tensor.high
        if not (holds and np.allclose(pad * term.gain, -term.bias, rtol=1e-6, atol=0)):
            # No integer stands for 0, so the bias must stop at the edge: convolve a map of ones.
            ones = builder.scaled(builder.gather(tensor, np.zeros(1, int)), 0, 1, 0, 1)
            pieces, offsets, pad = [Piece(ones, offsets, np.ones(len(weights)))], 0 * offsets, 0
        if tensor.bipolar and pad == 0:
            tensor = builder.scaled(tensor, 1, 0, -1, 1)
    if (gains == gains[..., :1]).all():
        pieces.append(Piece(tensor, weights, gains[:, 0, 0, 0], pad, groups))
    else:
        pieces.append(Piece(tensor, weights * gains, np.ones(len(weights)), pad, groups))
    return pieces, offsets.sum((1, 2, 3))


def _joined(builder: Builder, pieces: list[Piece]) -> list[Piece]:
    """Dense pieces of one gain share a convolution, whose sums are then exact."""
    kept: list[Piece] = []
    for piece in pieces:
        for index, other in enumerate(kept):
            alike = np.array_equal(piece.gain, other.gain) and piece[3:] == other[3:]
            if alike and piece.groups == 1 and _bits(piece.tensor, other.tensor) <= BYTE_BITS:
                tensor = builder.concat([other.tensor, piece.tensor])
                weights = np.concatenate([other.weights, piece.weights], 3)
                kept[index] = piece._replace(tensor=tensor, weights=weights)
                break
        else:
            kept.append(piece)
    return kept


def _planes(piece: Piece) -> list[Piece]:
    """Pieces whose weights are bytes. Wider weights take two."""
    weights, largest = piece.weights, 128 * WEIGHT.high
    narrow = weights.clip(WEIGHT.low, WEIGHT.high).astype(np.int8)
    if (narrow == weights).all():
        return [piece._replace(weights=narrow)]
    steps = np.ones((len(weights), 1, 1, 1))
    if (weights % 1).any() or np.abs(weights).max() > largest:
        steps = np.abs(weights).max((1, 2, 3), keepdims=True).clip(1e-30) / largest
    whole = np.rint(weights / steps)
    upper, gain = np.rint(whole / 128), piece.gain * steps.ravel()
    return [
        piece._replace(weights=upper.astype(np.int8), gain=128 * gain),
        piece._replace(weights=(whole - 128 * upper).astype(np.int8), gain=gain),
    ]


def _convolution(builder: Builder, piece: Piece, window: Window) -> Tensor:
    """A dense layer's weights absorb a reordering of channels or a space-to-depth before it."""
    tensor, weights, (_, stride, dilation, pads) = piece.tensor, piece.weights, window
    while piece.groups == 1 and (writer := builder.writer(tensor)) and not writer.reference:
        count = writer.input.channels
        if isinstance(writer, Gather) and np.array_equal(np.sort(writer.indices), range(count)):
            weights = weights[..., np.argsort(writer.indices)]
        elif isinstance(writer, SpaceToDepth) and dilation == (1, 1):
            (filters, rows, columns, _), (down, across) = weights.shape, writer.block
            blocks = weights.reshape(filters, rows, columns, down, across, count).swapaxes(2, 3)
            weights = blocks.reshape(filters, rows * down, columns * across, count)
            whole = tensor.pixels == 1 and not any(pads)
            stride = (1, 1) if whole else (stride[0] * down, stride[1] * across)
            pads = pads[0] * down, pads[1] * across, pads[2] * down, pads[3] * across
        else:
            break
        tensor = writer.input
    conv = Conv(
        name=builder.name(),
        inputs=(tensor,),
        origin=builder.origin,
        weights=np.ascontiguousarray(weights),
        stride=stride,
        dilation=dilation,
        pads=pads,
        groups=piece.groups,
        pad_value=piece.pad,
    )
    return builder.extend([conv])


def convolve(
    builder: Builder,
    value: Value,
    weights: np.ndarray,
    window: Window,
    groups: int = 1,
    fill: float = 0,
) -> Value:
    """`weights` is [filters, rows, columns, channels of a group]. The padding's value is `fill`."""
    pieces: list[Piece] = []
    bias = fill * weights.sum((1, 2, 3), dtype=float)
    terms = [rounding.stored(builder, term) for term in value.affine(1, -fill).terms]
    for term in _merged(builder, terms):
        for part, own in _by_scale(builder, term, weights, groups, any(window.pads)):
            for byte in in_bytes(builder, part):
                more, offsets = _pieces(builder, byte, own, groups, any(window.pads))
                pieces, bias = pieces + more, bias + offsets
    planes = [plane for piece in _joined(builder, pieces) for plane in _planes(piece)]
    sums = (Term.of(_convolution(builder, plane, window), plane.gain) for plane in planes)
    return Value(tuple(sums)).affine(1, bias)
