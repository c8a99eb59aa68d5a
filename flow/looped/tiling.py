"""For each layer, the quickest way to cut it into tiles and parts that fit on chip."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from irdc.flow.graph.window import Pair
from irdc.flow.hardware.arithmetic import ceil_div
from irdc.flow.looped import isa, weights
from irdc.flow.looped.footprint import Footprint, Read, Tile
from irdc.flow.looped.forms import forms_of
from irdc.flow.looped.hardware import Hardware
from irdc.flow.looped.isa import BLOCK, RUN_BLOCKS, TAP_ENTRIES, WORD_BYTES, Kind
from irdc.flow.looped.layer import Layer, refuse
from irdc.flow.looped.part import Part, parts_of
from irdc.flow.looped.post import CONSTANT_WORDS, Post
from irdc.flow.looped.timing import RUN_OVERHEAD, Bus
from irdc.flow.target import DoesNotFit

# What the search tries: the blocks in a group, and the strips that a map is cut into.
GROUP_BLOCKS, GROUPINGS = (RUN_BLOCKS, 16, 8, 4, 2, 1), 4
STRIPS, WIDTHS = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 1024, 4096), 6
OVERLAP_LOST = 0.05  # The units never overlap perfectly, so all of their time counts a little.
BAND_ROOM = 0.35

Kinds = Iterable[tuple[Kind, bool]]


class Job(NamedTuple):
    """The runs that make a group of filters' results for one tile, which one store then takes."""

    runs: list[tuple[Part, Tile]]

    def reads(self) -> Iterator[Read]:
        for part, tile in self.runs:
            yield from (*part.footprint.reads(tile), *part.side.reads(tile))


@dataclass(frozen=True)
class Tiling:
    groups: list[list[Part]]  # The parts that make each group of filters' sums.
    size: Pair  # Of a tile.
    by_group: bool = False  # Finish a group before the next, rather than a tile.

    @property
    def layer(self) -> Layer:
        return self.groups[0][0].layer

    @property
    def tiles(self) -> int:
        images, *sizes = self.layer.shape
        return images * math.prod(map(ceil_div, sizes, self.size))

    @property
    def parts(self) -> list[Part]:
        return [part for group in self.groups for part in group]

    @cached_property
    def posts(self) -> list[Post]:
        return [weights.post_for(group) for group in self.groups]

    @property
    def runs(self) -> int:
        return self.tiles * len(self.parts)

    def tile(self, part: Part, image: int, corner: Pair) -> Tile:
        rows, columns = (min(self.size[n], self.layer.shape[1 + n] - corner[n]) for n in (0, 1))
        return Tile(image, corner, (rows, columns), part.footprint.pitch(corner[1], columns))

    def jobs(self) -> Iterator[Job]:
        images, rows, columns = self.layer.shape
        corners = product(range(0, rows, self.size[0]), range(0, columns, self.size[1]))
        places = list(product(range(images), corners))
        by_tile = ((group, place) for place in places for group in self.groups)
        for group, place in product(self.groups, places) if self.by_group else by_tile:
            yield Job([(part, self.tile(part, *place)) for part in group])


class Stretch(NamedTuple):
    """Layers, and the order of all their jobs."""

    tilings: Sequence[Tiling]
    jobs: Sequence[Job]
    ahead: Sequence[Part] = ()  # Of later layers, whose weights are loaded meanwhile.

    @classmethod
    def of(cls, tilings: Sequence[Tiling]) -> "Stretch":
        return cls(tilings, [job for each in tilings for job in each.jobs()])


def _room(part: Part, size: Pair, hardware: Hardware) -> float:
    """The share of the map memory that a tile takes."""
    footprint, whole = part.footprint, size[1] == part.layer.shape[2]
    pitch = footprint.pitch(0, size[1]) if whole else size[1] + footprint.across.reach
    tile = Tile(0, (0, 0), size, pitch)
    own, side = footprint.words(tile, hardware.rows), part.side.words(tile, hardware.rows)
    fits = (
        own + 2 * side <= hardware.map_words  # So the side operand fits, wherever the tile is.
        and pitch * footprint.columns <= isa.most("load_t", "runs")
        and size[0] + footprint.down.reach <= isa.most("load_t", "rows")
    )
    return (own + side) / hardware.map_words if fits else math.inf


def _fits(part: Part, hardware: Hardware) -> bool:
    return (
        part.weight_words <= hardware.weight_words
        and part.entries <= TAP_ENTRIES
        and part.longest_tap <= isa.most("tap_t", "count")
        and part.footprint.stride <= isa.most("load_t", "stride")
        and _room(part, (1, min(hardware.rows, part.layer.shape[2])), hardware) <= 1
    )


def _split(part: Part, hardware: Hardware) -> list[Part]:
    if _fits(part, hardware):
        return [part]
    if not (halves := part.halves()):
        raise refuse(part.layer.operators[0], "it has too many channels for the map memory")
    return [small for half in halves for small in _split(half, hardware)]


def _tallest(parts: Sequence[Part], width: int, share: float, hardware: Hardware) -> int:
    def room(rows: int) -> float:
        return max(_room(part, (rows, width), hardware) for part in parts)

    return bisect_right(range(1, parts[0].layer.shape[1] + 1), share, key=room)


def _widths(layer: Layer) -> list[int]:
    return list(dict.fromkeys(ceil_div(layer.shape[2], strips) for strips in STRIPS))


def _sizes(parts: Sequence[Part], hardware: Hardware) -> Iterator[Pair]:
    """Tiles that leave room for the next to load, and some that do not."""
    rows, found = parts[0].layer.shape[1], 0
    shapes = {
        (p.footprint.stride, p.footprint.down, p.footprint.across, p.side.stride): p for p in parts
    }
    for width in _widths(parts[0].layer):
        half, whole = (_tallest([*shapes.values()], width, share, hardware) for share in (0.5, 1))
        bands = {ceil_div(rows, whole)} if whole else set()
        if half:
            least = ceil_div(rows, half)
            bands |= {least, least + 1, least + 2, 2 * least, 4 * least, 8 * least}
        yield from sorted({(ceil_div(rows, count), width) for count in bands})
        found += half > 0
        if half == rows or found == WIDTHS:
            return


def _kinds(layer: Layer) -> Kinds:
    """Each kind of step that can do a layer, and whether it does two channels at once."""
    if layer.depthwise:
        yield Kind.DEPTHWISE, False
    elif any(view.upper for view in layer.source):
        yield Kind.DENSE, False
    else:
        yield Kind.XNOR, False
        ends = np.array([layer.weights.min(), layer.weights.max()]) * layer.source[0].coding.step
        yield Kind.DENSE, bool((ends == ends.astype(np.int8)).all())


def _tilings(layer: Layer, kinds: Kinds, hardware: Hardware) -> Iterator[Tiling]:
    for kind, pairs in kinds:
        counts: set[int] = set()
        for most in GROUP_BLOCKS:
            parts = list(parts_of(layer, kind, most, pairs))
            if len(parts) not in counts and all(_fits(part, hardware) for part in parts):
                counts.add(len(parts))
                for size, by_group in product(_sizes(parts, hardware), {False, len(parts) > 1}):
                    yield Tiling([[part] for part in parts], size, by_group)
            if len(counts) == GROUPINGS:
                break
        if not counts:  # One turn's sums stay in the array while the parts go by.
            size = 1, min(hardware.rows, layer.shape[2])
            yield Tiling([_split(part, hardware) for part in parts], size)


def _turns(tiling: Tiling, banks: int) -> int:
    """Of the banks, for one group in all of its tiles."""
    images, *sizes = tiling.layer.shape
    # Where the whole tiles start along each axis and how many there are, and the same of the rest.
    edges = (
        [(0, length // size), (length // size * size, int(length % size > 0))]
        for length, size in zip(sizes, tiling.size, strict=True)
    )
    return images * sum(
        down * across * ceil_div(tiling.tile(tiling.groups[0][0], 0, (top, left)).pixels, banks)
        for (top, down), (left, across) in product(*edges)
    )


def _loading(footprint: Footprint, tile: Tile, bus: Bus) -> np.ndarray:
    """The load unit's cycles for a tile, and the memory's."""
    costs = [bus.load(read.fields) for read in footprint.reads(tile)]
    return np.array([sum(c.cycles + c.delay for c in costs), sum(c.busy for c in costs)])


def _estimate(tiling: Tiling, hardware: Hardware, bus: Bus) -> float:
    """Rough cycles, taking the first group and the second tile to stand for all."""
    layer, groups, size = tiling.layer, tiling.groups, tiling.size
    own, parts, pixels = groups[0], tiling.parts, math.prod(layer.shape)
    run = _turns(tiling, hardware.rows) * sum(p.cycles for p in parts) + tiling.runs * RUN_OVERHEAD

    tile = tiling.tile(own[0], 0, (size[0] * (2 * size[0] <= layer.shape[1]), 0))
    source, side = (
        len(own) * _loading(own[0].footprint, tile, bus),
        _loading(own[-1].side, tile, bus),
    )
    shared = len(parts) == len(groups) and all(p.footprint == own[0].footprint for p in parts)
    reads = 1 if shared and (not tiling.by_group or tiling.tiles == 1) else len(groups)
    copies = layer.blocks / len(own[0].blocks)
    maps = pixels / math.prod(size) * (source * reads + side * copies)

    words = sum(part.weight_words for part in parts)
    resident = words <= hardware.weight_words
    once = bus.streaming(WORD_BYTES * (BLOCK * words + CONSTANT_WORDS * layer.blocks))
    all_weights = once * (1 if len(own) == 1 and (tiling.by_group or resident) else tiling.tiles)
    load, loaded = maps + all_weights
    store, stored = (pixels * copies * n for n in bus.storing(layer, len(own[0].blocks), size[1]))

    # The array waits for the first loads, and for any that have no room until it has finished.
    waiting = source[0] + once / len(groups) / 2
    if _room(own[-1], size, hardware) > 0.5:
        waiting += maps[0] - source[0]
    if own[0].weight_words > hardware.weight_words // 2 and not resident:
        waiting += all_weights
    slowest = max(run + waiting, load, store + waiting, loaded + stored)
    return float(slowest + OVERLAP_LOST * (run + load + loaded + stored))


def choose(layer: Layer, hardware: Hardware, bus: Bus) -> Tiling:
    def quickest(tilings: Iterable[Tiling]) -> Tiling:
        return min(tilings, key=lambda tiling: _estimate(tiling, hardware, bus))

    best = quickest(t for form in forms_of(layer) for t in _tilings(form, _kinds(form), hardware))
    if not layer.depthwise:
        try:
            _ = best.posts
        except DoesNotFit:  # Planes and pairs add a constant, which may be what is too large.
            return quickest(_tilings(layer, [(Kind.DENSE, False)], hardware))
    return best


def _sliding(part: Part) -> Part:
    """Rows of bytes are worth keeping on chip for the next row of results."""
    down = part.footprint.down
    overlaps = len(down.offsets) > max(down.stride, 2)
    return replace(part, by_rows=overlaps and part.layer.activation_bits > 4)


def banded(tiling: Tiling, rows: int, hardware: Hardware) -> Tiling | None:
    """The same layer in tiles of few rows, small enough to share the map memory with others."""
    like = tiling.groups[0][0]
    parts = list(parts_of(like.layer, like.kind, RUN_BLOCKS, like.pairs))
    if all(_fits(part, hardware) for part in parts):
        for width in _widths(like.layer)[:WIDTHS]:
            if tallest := _tallest(parts, width, BAND_ROOM, hardware):
                rows = min(rows, tallest)
                return Tiling(
                    [[_sliding(part) if rows == 1 else part] for part in parts], (rows, width)
                )
    return None
