"""The share of a layer that one run instruction does for a tile: its operands and its taps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np

from irdc.flow.graph.window import Pair
from irdc.flow.hardware.arithmetic import ceil_div, round_up
from irdc.flow.looped import isa, maps
from irdc.flow.looped.footprint import NOTHING, Axis, Footprint, Source
from irdc.flow.looped.isa import BEATS, BLOCK, LANES, SLOTS, Fields, Kind
from irdc.flow.looped.layer import Layer
from irdc.flow.looped.maps import Map, View

SIDE_STEP = {"count": 1, "side": 1}


class Placing(NamedTuple):
    """How a tile lies in the map memory."""

    banks: int
    pitch: int
    rows: tuple[int, ...] = ()  # Where each of its rows is, if they were loaded one by one.


def _blocks(views: Map, blocks: range) -> View:
    """Some blocks of a map, which lie in one of its views."""
    view, _, first = next(e for e in reversed(list(maps.starts(views))) if e[2] <= blocks.start)
    start = BLOCK * (blocks.start - first)
    return view.picked(start, min(BLOCK * len(blocks), view.channels - start))


@dataclass(frozen=True, eq=False)
class Part:
    """Usually all of the sums of some blocks of filters. Where the memories cannot hold what those
    need, several parts add to the same sums, and only the last `drains` and `commits` them.
    """

    layer: Layer
    kind: Kind
    blocks: range
    channels: range  # Of the source, unless the layer is depthwise.
    taps: tuple[int, ...]  # Of the window.
    phases: tuple[Pair, ...]  # Of the pool's window.
    pairs: bool = False  # A step takes two channels.
    by_rows: bool = False  # Its tiles are single rows, which share the rows that they read.
    drains: bool = True
    commits: bool = True

    @property
    def lanes(self) -> slice:
        return slice(BLOCK * self.blocks.start, BLOCK * self.blocks.stop)

    @property
    def planar(self) -> bool:
        return self.kind == Kind.XNOR

    # Operands

    @cached_property
    def views(self) -> Map:
        layer, channels = self.layer, self.channels
        if layer.gate or not layer.source:
            return layer.source  # The gate's spatial factor needs every channel.
        if layer.depthwise:
            return (_blocks(layer.source, self.blocks),)
        spans = (
            (view, max(channels.start - first, 0), min(channels.stop - first, view.channels))
            for view, first, _ in maps.starts(layer.source)
        )
        return tuple(
            view.picked(start, stop - start) for view, start, stop in spans if start < stop
        )

    def _footprint(self, sources: Sequence[Source], offsets: list[Pair], stride: Pair) -> Footprint:
        """One row or column of results has no stride."""
        down, across = (
            Axis(tuple(sorted({offset[n] for offset in offsets})), stride[n] if size > 1 else 1)
            for n, size in enumerate(self.layer.shape[1:])
        )
        return Footprint(tuple(sources), down, across)

    @cached_property
    def footprint(self) -> Footprint:
        layer, planes = self.layer, self.layer.activation_bits * self.planar
        sources = [
            Source(half, layer.pad_code(view) >> 8 * index & 0xFF, planes)
            for view in self.views
            for index, half in enumerate(view.halves())
        ]
        offsets = [self.layer.offset(phase, tap) for phase in self.phases for tap in self.taps]
        down, across = np.multiply(layer.window.stride, layer.pool.stride).tolist()
        return self._footprint(sources, offsets, (down, across))

    @cached_property
    def side(self) -> Footprint:
        if not (self.layer.side and self.drains):
            return NOTHING
        sources = [Source(half, 0, 0) for half in _blocks(self.layer.side, self.blocks).halves()]
        return self._footprint(sources, list(self.phases), self.layer.pool.stride)

    # Steps

    @property
    def threes(self) -> bool:
        """Whether every other tap leaves its third channel to pair with that of the next."""
        return self.pairs and all(view.channels == 3 for view in self.views)

    @cached_property
    def _counts(self) -> list[int]:
        """The steps for each tap of each source, counting all planes as one."""
        sources, each = self.footprint.sources, LANES if self.planar else 1 + self.pairs
        counts = len(self.taps) * [
            1 if self.kind == Kind.DEPTHWISE else ceil_div(source.view.channels, each)
            for source in sources
        ]
        if self.threes:
            counts[:-1:2] = [1] * (len(counts) // 2)
        return counts

    @property
    def longest_tap(self) -> int:
        return max(self._counts, default=1)

    @property
    def _side_steps(self) -> int:
        return len((self.footprint if self.layer.own_side and self.drains else self.side).sources)

    @cached_property
    def _steps(self) -> int:
        """For one block at one place of the pool's window."""
        planes = self.layer.activation_bits * self.layer.weight_bits if self.planar else 1
        return sum(self._counts) * planes + self._side_steps

    @property
    def drain_bound(self) -> bool:
        """Whether sums are made more quickly than they can leave."""
        return self._steps < BEATS

    @cached_property
    def cycles(self) -> int:
        """For one turn of the banks."""
        wide = self._side_steps > 1  # Its two steps are a block's beats apart.
        each = max(self._steps - wide, BEATS * self.drains) + BEATS * wide
        spatial = max(self.views[0].blocks, BEATS) if self.layer.gate else 0
        return len(self.phases) * len(self.blocks) * each + spatial

    @cached_property
    def weight_words(self) -> int:
        products = len(self.blocks) * sum(self._counts)
        if self.planar:
            return products * self.layer.weight_bits
        return ceil_div(products + (self.views[0].blocks if self.layer.gate else 0), SLOTS)

    @property
    def entries(self) -> int:
        each = len(self._counts) + self._side_steps
        return max(len(self.phases) * each, 1) + bool(self.layer.gate)

    def _place(self, source: int, offset: Pair, where: Placing) -> dict[str, int]:
        footprint = self.footprint
        if not where.rows:
            return footprint.place(source, offset, where.pitch, where.banks)
        place = footprint.row.place(source, (0, offset[1]), where.pitch, where.banks)
        return place | {"word": place["word"] + where.rows[footprint.down.offsets.index(offset[0])]}

    def _side_places(self, phase: Pair, where: Placing) -> Iterator[dict[str, int]]:
        """The high bytes come first."""
        if self.layer.own_side and self.drains:
            for source in reversed(range(len(self.footprint.sources))):
                yield self._place(source, self.layer.offset(phase, 0), where)
        for source in reversed(range(len(self.side.sources))):
            yield self.side.place(source, phase, where.pitch, where.banks)

    def tap_list(self, where: Placing) -> bytes:
        layer, entries = self.layer, []
        if layer.gate:
            entries.append({"count": self.views[0].blocks, "spatial": 1, "waits": 1, "drain": 1})
        for phase in self.phases:
            operands = product(self.taps, range(len(self.footprint.sources)))
            listed = [
                self._place(source, layer.offset(phase, tap), where) | {"count": count}
                for (tap, source), count in zip(operands, self._counts, strict=True)
            ] or [SIDE_STEP.copy()]
            if layer.gate:
                listed[0]["word"] += self.blocks.start
            listed += [place | SIDE_STEP for place in self._side_places(phase, where)]
            if self.drains:
                for entry in listed[-max(self._side_steps, 1) :]:
                    entry["waits"] = 1
                listed[-1] |= {"drain": 1, "commit": self.commits and phase == self.phases[-1]}
            entries += listed
        return np.array([isa.pack("tap_t", entry) for entry in entries], "<u4").tobytes()

    def fields(self) -> Fields:
        """Of the run instruction, apart from where things are."""
        layer = self.layer
        stride = (self.footprint.row if self.by_rows else self.footprint).stride
        fields = {
            "kind": self.kind,
            "stride": stride,
            "side_stride": stride if layer.own_side else self.side.stride,
            "last_block": len(self.blocks) - 1,
            "pairs": self.pairs,
            "threes": self.threes,
            "wide_side": self._side_steps > 1,
            "tallies": not self.views,
            "coarse": layer.coarse,
        }
        if self.planar:
            fields |= {
                "last_plane": layer.activation_bits - 1,
                "last_weight": layer.weight_bits - 1,
                "odd": layer.odd,
                "exponent": layer.odd + self.views[0].coding.step - 1,
            }
        if gate := layer.gate:
            zeros = self.views[0].coding.zero * int(gate.spatial_kernel.sum())
            fields |= {
                "gate": 1,
                "narrow": gate.narrow,
                "spatial_bias": (1 << gate.spatial_shift >> 1) - zeros,
                "spatial_shift": gate.spatial_shift,
            }
        return fields

    def halves(self) -> tuple[Self, Self] | None:
        """Two parts that do the same in turn, unless it cannot be split."""
        early = replace(self, drains=False, commits=False)
        if middle := len(self.phases) // 2:
            first = replace(self, phases=self.phases[:middle], commits=False)
            return first, replace(self, phases=self.phases[middle:])
        if self.layer.own_side:
            return None
        start, stop = self.channels.start, self.channels.stop
        cuts = (
            []
            if self.layer.depthwise
            else [c for c in block_starts(self.layer) if start < c < stop]
        )
        whole_words = round_up(stop - start, LANES) == LANES
        if (middle := len(self.taps) // 2) and (
            self.footprint.down.reach or whole_words or not cuts
        ):
            return replace(early, taps=self.taps[:middle]), replace(self, taps=self.taps[middle:])
        if not cuts:
            return None
        cut = cuts[len(cuts) // 2]
        return replace(early, channels=range(start, cut)), replace(self, channels=range(cut, stop))


def block_starts(layer: Layer) -> list[int]:
    """The channels of the source at which a block starts."""
    spans = ((first, first + view.channels) for view, first, _ in maps.starts(layer.source))
    return [channel for span in spans for channel in range(*span, BLOCK)]


def parts_of(layer: Layer, kind: Kind, most_blocks: int, pairs: bool) -> Iterator[Part]:
    """Groups of filters, each with only the taps and channels for which it has weights."""
    edges = {layer.blocks, 0}
    for views in (layer.side, layer.source if layer.depthwise else ()):
        edges.update(first for _, _, first in maps.starts(views))
    channel_edges = [*block_starts(layer), maps.channels_of(layer.source)]
    for start, stop in pairwise(sorted(edges)):
        size = ceil_div(stop - start, ceil_div(stop - start, most_blocks))
        for first in range(start, stop, size):
            blocks = range(first, min(first + size, stop))
            used = np.any(layer.used[blocks.start : blocks.stop], axis=0)
            taps, channels = (np.flatnonzero(np.any(used, axis)).tolist() or [0] for axis in (1, 0))
            begin = max(edge for edge in channel_edges if edge <= channels[0])
            end = min([edge for edge in channel_edges if edge > channels[-1]] or [0])
            yield Part(layer, kind, blocks, range(begin, end), tuple(taps), layer.phases, pairs)
