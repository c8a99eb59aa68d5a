"""A part's weights as the array reads them, and the constant that its sums then gain."""

from dataclasses import replace

import numpy as np

from irdc.flow.hardware.arithmetic import round_up
from irdc.flow.hardware.popcount import recode
from irdc.flow.looped import maps
from irdc.flow.looped.isa import ARRAY_BITS, BLOCK, LANES, SLOTS, SUM_BITS
from irdc.flow.looped.layer import refuse
from irdc.flow.looped.part import Part
from irdc.flow.looped.post import Post

INT8 = np.iinfo(np.int8)
LARGEST_SUM = 2 ** (SUM_BITS - 1)
SQUEEZED = LARGEST_SUM - LARGEST_SUM // 8  # The least that the array makes of a larger one.


def _made_up(values: np.ndarray, axis: int, multiple: int) -> np.ndarray:
    widths = [
        (0, round_up(n, multiple) - n if a == axis else 0) for a, n in enumerate(values.shape)
    ]
    return np.pad(values, widths)


def _by_view(part: Part) -> list[np.ndarray]:
    """[filters, taps, channels] for each of its views."""
    layer = part.layer
    weights = layer.weights.reshape(len(layer.weights), layer.window.taps, -1)[part.lanes]
    weights = weights[:, list(part.taps)]
    if layer.depthwise:
        return [weights]
    firsts = ((part.channels.start + first, view) for view, first, _ in maps.starts(part.views))
    return [weights[..., first : first + view.channels] for first, view in firsts]


def _in_words(part: Part) -> np.ndarray:
    """With each view's channels made up to whole words of lanes."""
    weights = np.concatenate([_made_up(own, 2, LANES) for own in _by_view(part)], 2)
    return weights | 1 if part.layer.odd else weights


def _planes(part: Part) -> bytes:
    """[block, tap, word, plane, filter, lane]"""
    bits = part.layer.weight_bits
    weights = _in_words(part).reshape(len(part.blocks), BLOCK, -1, LANES).swapaxes(1, 2)
    digits = (weights + (2**bits - 1)) >> 1 if part.layer.odd else weights
    coded = recode(digits.astype(np.uint8).reshape(-1, LANES, 1)).reshape(-1, BLOCK, LANES)
    planes = [np.packbits(coded & 1 << plane, 2, "little") for plane in range(bits)]
    return np.stack(planes, 1).tobytes()


def _pairs(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """[filters, steps] of the w and the m in irdc_looped_row."""
    views = zip(_by_view(part), part.views, strict=True)
    own = [_made_up(weights * view.coding.step, 2, 2) for weights, view in views]
    weights = np.concatenate(own, 2).reshape(len(own[0]), -1)
    if part.threes:  # Each two taps are a0 a1 a2 0 b0 b1 b2 0, and one left over is a b.
        order, whole = np.array([0, 1, 4, 5, 6, 2]), weights.shape[1] // 8 * 8
        places = (np.arange(0, whole, 8)[:, None] + order).ravel()
        weights = np.concatenate([weights[:, places], weights[:, whole:]], 1)
    return weights[:, 0::2], INT8.max - weights[:, 1::2]


def _slots(part: Part) -> bytes:
    """16 bits for each filter at each step."""
    if part.pairs:
        high, low = _pairs(part)
        weights = high << 8 | low
    else:
        halves = [
            own * view.coding.step << 8 * half
            for own, view in zip(_by_view(part), part.views, strict=True)
            for half in range(len(view.halves()))
        ]
        weights = np.concatenate(halves, 2)
    steps = weights.reshape(len(part.blocks), BLOCK, -1).swapaxes(1, 2).reshape(-1, BLOCK)
    if gate := part.layer.gate:
        steps = np.concatenate([_made_up(gate.spatial_kernel, 0, BLOCK).reshape(-1, BLOCK), steps])
    return (
        _made_up(steps.astype("<i2"), 0, SLOTS).reshape(-1, SLOTS, BLOCK).swapaxes(1, 2).tobytes()
    )


def packed(part: Part) -> bytes:
    if not part.views:
        return b""
    return _planes(part) if part.planar else _slots(part)


def _sums(part: Part) -> np.ndarray:
    """For each filter: what the array's sum has above the true one, and its least and its most.

    All are doubled, since the array halves its sums only once every part is in them.
    """
    layer, total = part.layer, np.zeros((3, BLOCK * len(part.blocks)), np.int64)
    for own, view in zip(_by_view(part), part.views, strict=False):
        rising, falling = (own.clip(*ends).sum((1, 2), np.int64) for ends in ((0, None), (None, 0)))
        zero, step, top = view.coding
        top = step * max(top, layer.pad_code(view))
        total += 2 * np.array([zero * (rising + falling), top * falling, top * rising])
    if part.planar:  # The lanes see each code less half of the greatest.
        greatest = part.views[0].coding.step * (2**layer.activation_bits - 1)
        total -= greatest * _in_words(part).sum((1, 2), np.int64)
    if part.pairs:
        w, m = _pairs(part)
        total -= 2 * np.einsum("fs,fs->f", w, m, dtype=np.int64) + 255 * (INT8.max - m).sum(1)
    return total


def post_for(parts: list[Part]) -> Post:
    """A group's post-processor, for the sums as the array gives them."""
    layer = parts[0].layer
    post = layer.post.picked(parts[0].lanes)
    if layer.gate:
        return post
    once = [part for part in parts if part.phases == parts[0].phases]
    excess, least, most = np.sum([_sums(part) for part in once], axis=0) >> 1
    first = replace(post.first, bias=post.first.bias - post.first.gain * excess)
    if max(-least.min(), most.max()) >= 2 ** (ARRAY_BITS - 1):
        raise refuse(layer.operators[0], f"its sums can take more than {ARRAY_BITS} bits")
    for ends in (least, most):
        beyond = np.abs(ends) >= LARGEST_SUM
        if (first(ends) != first(np.sign(ends) * SQUEEZED))[beyond].any():
            raise refuse(layer.operators[0], f"its result depends on sums beyond {SQUEEZED:,}")
    if not first.fits_first:
        raise refuse(layer.operators[0], "its gains, biases or shift are too large for the engine")
    return post._replace(first=first)
