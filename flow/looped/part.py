"""The share of a layer that one run instruction does for a tile: its operands, taps and weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Self

import numpy as np

from irdc.flow.graph.window import Pair
from irdc.flow.hardware.arithmetic import ceil_div, round_up
from irdc.flow.hardware.popcount import recode
from irdc.flow.looped import isa, maps
from irdc.flow.looped.footprint import NOTHING, Axis, Footprint, Source
from irdc.flow.looped.isa import BEATS, BLOCK, LANES, SLOTS, Fields, Kind
from irdc.flow.looped.layer import Layer
from irdc.flow.looped.maps import Map, View


def _blocks(views: Map, blocks: range) -> View:
    """Some blocks of a map, which lie in one of its views."""
    view, _, first = next(e for e in reversed(list(maps.starts(views))) if e[2] <= blocks.start)
    start = BLOCK * (blocks.start - first)
    return view.picked(start, min(BLOCK * len(blocks), view.channels - start))


def _slots(values: np.ndarray) -> bytes:
    """[slots, filters] of 16 bits, as words of [filter, slot]."""
    padded = np.pad(values.astype("<i2"), ((0, -len(values) % SLOTS), (0, 0)))
    return padded.reshape(-1, SLOTS, BLOCK).swapaxes(1, 2).tobytes()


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
    pairs: bool = False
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

    def _offset(self, phase: Pair, tap: int) -> Pair:
        window, pool = self.layer.window, self.layer.pool
        down, across = (
            (phase[axis] * pool.dilation[axis] - pool.pads[axis]) * window.stride[axis]
            + place * window.dilation[axis]
            - window.pads[axis]
            for axis, place in enumerate(divmod(tap, window.kernel[1]))
        )
        return down, across

    def _footprint(self, sources: Sequence[Source], offsets: list[Pair], stride: Pair) -> Footprint:
        down, across = (
            Axis(tuple(sorted(set(along))), step if size > 1 else 1)
            for along, step, size in zip(zip(*offsets), stride, self.layer.shape[1:])  # noqa: B905
        )
        return Footprint(tuple(sources), down, across)

    @cached_property
    def footprint(self) -> Footprint:
        layer, planes = self.layer, self.layer.activation_bits * self.planar
        sources = [
            Source(half, layer.pad_code(v), planes) for v in self.views for half in v.halves()
        ]
        offsets = [self._offset(phase, tap) for phase in self.phases for tap in self.taps]
        down, across = np.multiply(layer.window.stride, layer.pool.stride).tolist()
        return self._footprint(sources, offsets, (down, across))

    @cached_property
    def side(self) -> Footprint:
        if not (self.layer.side and self.drains):
            return NOTHING
        sources = [Source(half, 0, 0) for half in _blocks(self.layer.side, self.blocks).halves()]
        return self._footprint(sources, list(self.phases), self.layer.pool.stride)

    # Steps

    def _count(self, source: Source) -> int:
        view = source.view
        return {Kind.XNOR: ceil_div(view.channels, LANES), Kind.DENSE: view.channels}.get(
            self.kind, 1
        )

    @cached_property
    def _products(self) -> int:
        """Steps for one block at one place of the pool's window, counting all planes as one."""
        return len(self.taps) * sum(map(self._count, self.footprint.sources))

    @property
    def _side_steps(self) -> int:
        return len(self.side.sources) * (1 + self.pairs)

    @property
    def _lists(self) -> int:
        return ceil_div(len(self.blocks), 1 + self.pairs)

    @cached_property
    def _steps(self) -> int:
        planes = self.layer.activation_bits * self.layer.weight_bits if self.planar else 1
        return self._products * planes + self._side_steps

    @property
    def drain_bound(self) -> bool:
        """Whether sums are made more quickly than they can leave."""
        return self._steps < BEATS * (1 + self.pairs)

    @cached_property
    def cycles(self) -> int:
        """For one turn of the banks."""
        layer, steps = self.layer, self._steps
        spacing = BEATS * self.drains + (self._side_steps > 1)
        doubles = len(self.blocks) - self._lists
        lists = doubles * max(steps, spacing + BEATS) + (self._lists - doubles) * max(
            steps, spacing
        )
        return len(self.phases) * lists + (max(self.views[0].blocks, BEATS) if layer.gate else 0)

    @property
    def weight_words(self) -> int:
        if self.planar:
            return self._lists * self._products * self.layer.weight_bits
        spatial = self.views[0].blocks if self.layer.gate else 0
        return ceil_div(self._lists * self._products + spatial, SLOTS)

    @property
    def entries(self) -> int:
        each = len(self.taps) * len(self.footprint.sources) + self._side_steps
        return max(len(self.phases) * each, 1) + bool(self.layer.gate)

    def tap_list(self, pitch: int, banks: int) -> bytes:
        footprint, side, gate = self.footprint, self.side, self.layer.gate
        entries: list[Fields] = []
        if gate:
            entries.append({"count": self.views[0].blocks, "spatial": 1, "waits": 1, "drain": 1})
        for phase in self.phases:
            listed = [
                {
                    **footprint.place(n, self._offset(phase, tap), pitch, banks),
                    "count": self._count(s),
                }
                for tap in self.taps
                for n, s in enumerate(footprint.sources)
            ] or [{"count": 1, "side": 1}]
            if gate:
                listed[0]["word"] += self.blocks.start
            # The high bytes, or a pair's second block, come first.
            for n, second in product(reversed(range(len(side.sources))), (1, 0)[not self.pairs :]):
                place = side.place(n, phase, pitch, banks)
                listed.append({**place, "word": place["word"] + second, "count": 1, "side": 1})
            if self.drains:
                listed[-max(self._side_steps, 1)]["waits"] = 1
                listed[-1] |= {"drain": 1, "commit": self.commits and phase == self.phases[-1]}
            entries += listed
        return np.array([isa.pack("tap_t", entry) for entry in entries], "<u4").tobytes()

    # Weights

    @cached_property
    def _weights(self) -> np.ndarray:
        """[filters, taps, channels]"""
        weights = self.layer.weights[self.lanes].reshape(
            BLOCK * len(self.blocks), self.layer.window.taps, -1
        )
        channels = (
            slice(None) if self.layer.depthwise else slice(self.channels.start, self.channels.stop)
        )
        return weights[:, list(self.taps), channels]

    def _coding(self, field: str) -> np.ndarray:
        """A field of the coding of each of `_weights`' channels."""
        if self.layer.depthwise:
            return np.full(1, getattr(self.views[0].coding, field))
        return maps.per_channel(self.views, field)

    def _in_words(self) -> np.ndarray:
        """The weights with each view's channels made up to whole words of lanes."""
        parts = np.split(self._weights, [first for _, first, _ in maps.starts(self.views)][1:], 2)
        padded = (np.pad(w, ((0, 0), (0, 0), (0, -w.shape[2] % LANES))) for w in parts)
        weights = np.concatenate(list(padded), 2)
        return weights | 1 if self.layer.odd else weights

    def _planes(self) -> bytes:
        bits = self.layer.weight_bits
        weights = self._in_words().reshape(len(self.blocks), BLOCK, -1, LANES).swapaxes(1, 2)
        digits = (weights + (2**bits - 1) >> 1 if self.layer.odd else weights).astype(np.uint8)
        coded = recode(digits.reshape(-1, LANES, 1)).reshape(
            -1, BLOCK, LANES
        )  # Every plane at once.
        planes = [np.packbits(coded & 1 << plane, 2, "little") for plane in range(bits)]
        return np.stack(planes, 1).tobytes()

    def weights(self) -> bytes:
        if not self.views:
            return b""
        if self.planar:
            return self._planes()
        weights = self._weights * self._coding("step").astype(np.int16)
        if self.views[0].upper:
            weights = np.concatenate([weights, weights << 8], 2)
        if self.pairs:
            weights = np.pad(weights, ((0, -len(weights) % (2 * BLOCK)), (0, 0), (0, 0)))
            low, high = weights.reshape(self._lists, 2, BLOCK, -1).swapaxes(0, 1)
            weights = high << 8 | low & 0xFF
        slots = weights.reshape(self._lists, BLOCK, -1).swapaxes(1, 2).reshape(-1, BLOCK)
        if gate := self.layer.gate:
            kernel = np.pad(gate.spatial_kernel, (0, -len(gate.spatial_kernel) % BLOCK))
            slots = np.concatenate([kernel.reshape(-1, BLOCK), slots])
        return _slots(slots)

    def sums(self) -> np.ndarray:
        """For each filter: what the array's sum has above the true one, and its least and most.

        All are doubled, since the array halves XNOR sums only once every part is in them.
        """
        if not self.views:
            return np.zeros((3, BLOCK * len(self.blocks)), np.int64)
        layer = self.layer
        rising, falling = (
            self._weights.clip(*ends).sum(1, np.int64) for ends in ((0, None), (None, 0))
        )
        tops = self._coding("step") * np.maximum(self._coding("top"), 2**layer.activation_bits - 1)
        if layer.depthwise and self.views[0].upper:
            tops = self._coding("top")
        centre = 0
        if self.planar:
            centre = -int(tops[0]) * self._in_words().sum((1, 2), np.int64)
        zeros = (rising + falling) @ self._coding("zero")
        return centre + 2 * np.array([zeros, falling @ tops, rising @ tops])

    def fields(self) -> Fields:
        """Of the run instruction, apart from where things are."""
        layer, blocks = self.layer, len(self.blocks)
        fields = {
            "kind": self.kind,
            "stride": self.footprint.stride,
            "side_stride": self.side.stride,
            "last_block": (self._lists - 1) * (1 + self.pairs),
            "pairs": self.pairs,
            "lone": blocks % 2,
            "wide_side": len(self.side.sources) > 1,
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
    phases = tuple(product(*map(range, layer.pool.kernel)))
    channel_edges = [*block_starts(layer), maps.channels_of(layer.source)]
    for start, stop in pairwise(sorted(edges)):
        size = round_up(ceil_div(stop - start, ceil_div(stop - start, most_blocks)), 1 + pairs)
        for first in range(start, stop, size):
            blocks = range(first, min(first + size, stop))
            used = layer.used[blocks.start : blocks.stop].any(0)
            taps, channels = (np.flatnonzero(used.any(axis)).tolist() or [0] for axis in (1, 0))
            begin = max(edge for edge in channel_edges if edge <= channels[0])
            end = min([edge for edge in channel_edges if edge > channels[-1]] or [0])
            yield Part(layer, kind, blocks, range(begin, end), tuple(taps), phases, pairs)  # type: ignore[arg-type]
