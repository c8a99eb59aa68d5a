"""Chooses the real values that a tensor's integers cover."""

import numpy as np

from irdc.flow.frontend.calibration.arithmetic import Target
from irdc.flow.frontend.calibration.statistics import Seen
from irdc.flow.frontend.pointwise import Function, changing
from irdc.flow.graph.ops.lookup import MAX_IN_BITS

BYTE = 255
FINE = 2**13 - 1  # The largest of a table's entries, of a sum on its way to an add, or of a logit.
ENTRIES = 1 << MAX_IN_BITS

_SMALLEST = 2.0**-8  # A channel's range, as a share of the widest. Narrower ones are nearly dead.


def _at_least(widths: np.ndarray) -> np.ndarray:
    return np.maximum(widths, max(widths.max() * _SMALLEST, 1e-12))


def _scales(ends: np.ndarray, zero: int) -> np.ndarray:
    below = -ends[0] / zero if zero else 0
    return _at_least(np.maximum(ends[1] / (BYTE - zero), below))


def best_zero(seen: Seen) -> int:
    """The one zero point with which the channels' steps are finest."""
    if seen.ends.min() >= 0:
        return 0
    return min(range(1, BYTE), key=lambda zero: np.log(_scales(seen.ends, zero)).sum())


def byte(ends: np.ndarray, zero: int | None) -> Target:
    """Each channel's own range. Padding needs one integer, `zero`, to be 0 in all of them."""
    if zero is None:
        return Target(_at_least(ends[1] - ends[0]) / BYTE, ends[0], 0, BYTE)
    return Target(_scales(ends, zero), np.zeros(ends.shape[1]), 0, BYTE, zero)


def fine(ends: np.ndarray) -> Target:
    """One power of two as the step, with room for values four times as large as any seen."""
    step = 2.0 ** np.ceil(np.log2(max(4 * np.abs(ends).max(), 1e-12) / FINE))
    return Target(np.full(ends.shape[1], step), np.zeros(ends.shape[1]), -FINE - 1, FINE)


def table(function: Function, seen: Seen) -> tuple[Target, np.ndarray, np.ndarray]:
    """The index of an activation's table, its real entries, and a gain on them for each channel."""
    ends, probe = seen.ends, np.array([[-3.0], [-0.1], [2.0]])
    gains = np.ones(ends.shape[1])
    if np.allclose(function(8 * probe), 8 * function(probe)):
        gains = _at_least(np.abs(ends).max(0))  # Leaky ReLU lets every channel use the whole table.
    overall = np.array([(ends[0] / gains).min(), (ends[1] / gains).max()])
    step = np.ptp(overall) / ENTRIES
    low, high = changing(
        function, overall, min(step, np.ptp(function(overall[:, None])) / ENTRIES) / 4
    )
    step = (high - low) / (ENTRIES - 1)
    entries = function(low + step * np.arange(ENTRIES)[:, None])[:, 0]
    return Target(step * gains, low * gains, 0, ENTRIES - 1), entries, gains
