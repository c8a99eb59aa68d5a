"""Chooses the real values that a tensor's integers cover."""

from itertools import product

import numpy as np

from irdc.flow.frontend import support
from irdc.flow.frontend.calibration.arithmetic import Target
from irdc.flow.frontend.calibration.statistics import Seen
from irdc.flow.frontend.source import Source

BYTE = 255
FINE = 2**13 - 1  # The largest of a table's entries, of a sum on its way to an add, or of a logit.

_SMALLEST = 2.0**-11  # A channel's range, as a share of the widest. Narrower ones are all but dead.
_HEADROOMS = 1.25, 1.6, 2, 2.5, 3.2, 4  # Other pictures will reach further from the mean.
_FLOORS = 0, 0.5, 1  # Of the median channel's reach, for those that these pictures hardly woke.
_HARMFUL = 0.002  # A channel whose rounding does this share of all the harm loses its rare values:
_DEVIATIONS = 10  # those that are more than this many standard deviations above its mean.


def byte_harms(
    source: Source, seen: dict[str, Seen], sensitivity: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The squared error in the outputs from rounding each channel of an activation or a sum."""
    return {
        name: sensitivity[name] * (np.ptp(each.ends, 0) / BYTE) ** 2 / 12
        for name, each in seen.items()
        if any(
            test(source, source.producers[name]) for test in (support.is_activation, support.is_sum)
        )
    }


def _widened(seen: Seen, sensitivity: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """A tensor's ends, with the headroom that would do least harm on other pictures.

    That is judged by leaving each picture out: what would be cut off it, against coarser steps.
    Small maps need the most, since each of their channels answers to few things.
    """
    mean, (least, most) = seen.values.mean(0), seen.runners_up
    rows, channels = np.nonzero((seen.values < least) | (seen.values > most))
    beyond, weights = seen.values[rows, channels], np.broadcast_to(sensitivity, mean.shape)

    def widen(ends: np.ndarray, headroom: float, floor: float) -> np.ndarray:
        reach = np.abs(ends - mean)
        reach = np.maximum(reach, floor * np.median(reach, 1, keepdims=True))
        return (mean + [[-headroom], [headroom]] * reach).clip(*limits)

    def harm(choice: tuple[float, float]) -> float:
        ends = widen(seen.runners_up, *choice)
        cut = weights[channels] @ (beyond - beyond.clip(*ends[:, channels])) ** 2 / len(seen.values)
        return cut + weights @ (np.ptp(ends, 0) / BYTE) ** 2 / 12

    return widen(seen.ends, *min(product(_HEADROOMS, _FLOORS), key=harm))


def to_cover(
    source: Source, seen: dict[str, Seen], sensitivity: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """[2, channels] for each tensor: the least and greatest values that will not saturate."""
    ends, harms = {}, byte_harms(source, seen, sensitivity)
    for name, each in seen.items():
        node, limits = source.producers[name], (-np.inf, np.inf)
        if support.is_activation(source, node):
            limits = each.ends.min(), (support.clip_limits(source, node) or limits)[1]
        ends[name] = _widened(each, sensitivity[name], limits)

    total = sum(harm.sum() for harm in harms.values())
    for name, harm in harms.items():
        values, highest = seen[name].values, ends[name][1]
        limit = values.mean(0) + _DEVIATIONS * values.std(0)
        cut = (harm > _HARMFUL * total) & (limit < highest)
        highest[cut] = limit[cut]
        for root in seen.keys() & source.lineages[name][1:2]:
            # Where an activation passes large values unchanged, its table need reach no further.
            follows = cut & np.isclose(seen[root].ends[1], seen[name].ends[1], rtol=0.02)
            ends[root][1, follows] = highest[follows] + 0.1
    return ends


def at_least(widths: np.ndarray) -> np.ndarray:
    return np.maximum(widths, max(widths.max() * _SMALLEST, 1e-12))


def _scales(ends: np.ndarray, zero: int, may_turn: bool) -> np.ndarray:
    """With `may_turn`, a channel that lies mostly below 0 gets a negative scale."""
    signs = np.where(may_turn & (ends.sum(0) < 0), -1, 1)
    low, high = np.sort(ends * signs, 0)
    return signs * at_least(np.maximum(high / (BYTE - zero), -low / zero if zero else 0))


def best_zero(ends: np.ndarray, sensitivity: np.ndarray) -> int:
    """The one zero point with which rounding does least harm."""
    if ends.min() >= 0:
        return 0
    return min(
        range(1, BYTE // 2 + 2), key=lambda z: (sensitivity * _scales(ends, z, True) ** 2).sum()
    )


def byte(ends: np.ndarray, zero: int | None, may_turn: bool = False) -> Target:
    """Each channel's own range. Padding needs one integer, `zero`, to be 0 in all of them."""
    if zero is None:
        return Target(at_least(ends[1] - ends[0]) / BYTE, ends[0], 0, BYTE)
    return Target(_scales(ends, zero, may_turn), np.zeros(ends.shape[1]), 0, BYTE, zero)


def fine(ends: np.ndarray) -> Target:
    """One power of two as the step, with room for values twice as large as any seen."""
    step = 2.0 ** np.ceil(np.log2(max(2 * np.abs(ends).max(), 1e-12) / FINE))
    return Target(np.full(ends.shape[1], step), np.zeros(ends.shape[1]), -FINE - 1, FINE)
