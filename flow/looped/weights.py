"""A part's weights as the array reads them, and the constant that its sums then gain."""

import numpy as np

from irdc.flow.hardware.arithmetic import round_up
from irdc.flow.hardware.popcount import recode
from irdc.flow.looped import maps
from irdc.flow.looped.isa import BLOCK, LANES, SLOTS
from irdc.flow.looped.part import Part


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


def _slots(part: Part) -> bytes:
    """16 bits for each filter at each step, which hold two weights if the part does pairs."""
    halves = [
        own * view.coding.step << 8 * half
        for own, view in zip(_by_view(part), part.views, strict=True)
        for half in range(len(view.halves()))
    ]
    weights = np.concatenate(halves, 2).reshape(BLOCK * len(part.blocks), -1)
    if part.pairs:
        low, high = _made_up(weights, 0, 2 * BLOCK).reshape(part.lists, 2, BLOCK, -1).swapaxes(0, 1)
        weights = high << 8 | low & 0xFF
    steps = weights.reshape(part.lists, BLOCK, -1).swapaxes(1, 2).reshape(-1, BLOCK)
    if gate := part.layer.gate:
        steps = np.concatenate([_made_up(gate.spatial_kernel, 0, BLOCK).reshape(-1, BLOCK), steps])
    return (
        _made_up(steps.astype("<i2"), 0, SLOTS).reshape(-1, SLOTS, BLOCK).swapaxes(1, 2).tobytes()
    )


def packed(part: Part) -> bytes:
    if not part.views:
        return b""
    return _planes(part) if part.planar else _slots(part)


def sums(part: Part) -> np.ndarray:
    """For each filter: what the array's sum has above the true one, and its least and its most.

    All are doubled, since the array halves XNOR sums only once every part is in them.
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
    return total
