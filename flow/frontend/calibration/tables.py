"""An activation's lookup table, which all of a layer's channels share.

Channels can differ a hundredfold in range, and one table would then be too coarse for the narrow
ones. So it is divided into sections, each for channels of like range, and a channel's
requantiser points into its own section. The sections run up and down in turn, so that a value
beyond its section's end finds much the same results in the next.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from irdc.flow.frontend.calibration.arithmetic import Target
from irdc.flow.frontend.calibration.ranges import FINE, at_least
from irdc.flow.frontend.pointwise import Function, changing
from irdc.flow.graph.ops.lookup import MAX_IN_BITS

ENTRIES = 1 << MAX_IN_BITS

_MOST_SECTIONS = 8
_CUTS = 24  # The places at which the channels, in order of range, may be divided.
_WORTH = 1.3  # Another section must divide the harm by this.
_MARGIN = 0.1  # Of a section's range, added at each end that meets another section.
_FEWEST = 16  # Entries in a section.


class Table(NamedTuple):
    """The activation is gain·entries[index], with a gain for each channel."""

    target: Target  # Of its index.
    entries: np.ndarray
    gain: np.ndarray


class _Section(NamedTuple):
    channels: np.ndarray
    start: float  # The input at its first entry.
    stop: float
    share: float  # Of the entries, up to a common factor.


def _sections(
    groups: list[np.ndarray], ends: np.ndarray, live: tuple[float, float], weights: np.ndarray
) -> list[_Section]:
    """The table's own ends saturate, so they can stop where the function stops changing."""
    sections = []
    for number, channels in enumerate(groups):
        span = np.array([ends[0, channels].min(), ends[1, channels].max()])
        near = span.clip(*live)
        wide = span + np.array([-1, 1]) * (_MARGIN * np.ptp(near) + 1e-6)
        near[1] += 1e-6
        side = number % 2
        start = (wide if number else near)[side]
        stop = (wide if number < len(groups) - 1 else near)[1 - side]
        share = ((stop - start) ** 2 * weights[channels].sum()) ** (1 / 3)
        sections.append(_Section(channels, start, stop, share))
    return sections


def _harm(sections: list[_Section]) -> float:
    return sum(section.share for section in sections) ** 3 * _WORTH ** len(sections)


def _divide(ends: np.ndarray, live: tuple[float, float], weights: np.ndarray) -> list[_Section]:
    """Cut the channels, widest first, wherever that helps most, until no cut helps."""
    widths = -np.log(at_least(np.ptp(ends.clip(*live), 0)))
    order = np.argsort(widths, kind="stable")
    places = np.searchsorted(widths[order], np.linspace(widths.min(), widths.max(), _CUTS))

    def cut(at: set[int]) -> list[_Section]:
        return _sections(np.split(order, sorted(at)), ends, live, weights)

    chosen: set[int] = set()
    for _ in range(_MOST_SECTIONS - 1):
        options = [chosen, *(chosen | {place} for place in {*places.tolist()} - {0, *chosen})]
        if (best := min(options, key=lambda at: _harm(cut(at)))) == chosen:
            break
        chosen = best
    return cut(chosen)


def table(
    function: Function, covered: np.ndarray, sensitivity: np.ndarray, harmless: float
) -> Table:
    """With the least harm from rounding its index, given each channel's sensitivity to that.

    Half a table loads sooner, and is taken if the squared error that it adds is `harmless`.
    """
    probe, sizes = np.array([[-3.0], [-0.1], [2.0]]), np.ones(covered.shape[1])
    if np.allclose(function(8 * probe), 8 * function(probe)):
        sizes = at_least(np.abs(covered).max(0))  # Leaky ReLU is the same at every size.
    ends = covered / sizes
    overall = np.array([ends[0].min(), ends[1].max()])
    live = changing(function, overall, min(np.ptp(function(overall[:, None])), 8) / ENTRIES / 2)
    sections = _divide(ends, live, sensitivity * sizes**2)

    shares = np.array([section.share for section in sections])
    size = ENTRIES // 2 if shares.sum() ** 3 / (2 * ENTRIES) ** 2 < harmless else ENTRIES
    counts = _FEWEST + shares / shares.sum() * (size - _FEWEST * len(sections))
    edges = np.cumsum([0, *counts]).round().astype(int)
    entries, (step, origin, gain) = np.empty(size), np.empty((3, len(sizes)))
    for (channels, start, stop, _), (first, last) in zip(sections, pairwise(edges), strict=True):
        inputs, width = np.linspace(start, stop, last - first, retstep=True)
        results = function(inputs[:, None])[:, 0]
        unit = max(np.abs(results).max(), 1e-12) / FINE
        entries[first:last] = np.rint(results / unit)
        step[channels], origin[channels], gain[channels] = width, start - first * width, unit
    return Table(Target(step * sizes, origin * sizes, 0, size - 1), entries, gain * sizes)
