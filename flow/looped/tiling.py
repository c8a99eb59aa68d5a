"""For each layer, the quickest way to cut it into tiles and parts that fit on chip."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from operator import itemgetter

import numpy as np

from irdc.flow.graph.window import Pair
from irdc.flow.hardware.arithmetic import ceil_div
from irdc.flow.looped import isa
from irdc.flow.looped.footprint import Footprint, Tile
from irdc.flow.looped.hardware import Hardware
from irdc.flow.looped.isa import BLOCK, RUN_BLOCKS, SPILL_BITS, TAP_ENTRIES, WORD_BYTES, Kind
from irdc.flow.looped.layer import Layer, refuse
from irdc.flow.looped.pairing import paired
from irdc.flow.looped.part import Part, parts_of
from irdc.flow.looped.post import CONSTANT_WORDS
from irdc.flow.looped.timing import RUN_OVERHEAD, Bus

GROUP_BLOCKS = 32, 16, 8, 4, 2, 1
STRIPS = 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 1024, 4096


@dataclass(frozen=True)
class Tiling:
    layer: Layer
    groups: list[list[Part]]  # The parts that make each group of filters' sums.
    size: Pair  # Of a tile.
    by_group: bool = False  # Finish a group before the next, rather than a tile.

    def tile(self, part: Part, image: int, corner: Pair) -> Tile:
        rows, columns = (min(self.size[n], self.layer.shape[1 + n] - corner[n]) for n in (0, 1))
        return Tile(image, corner, (rows, columns), part.footprint.pitch(corner[1], columns))

    def jobs(self) -> Iterator[tuple[list[Part], int, Pair]]:
        """Each group with each tile's image and corner, in the order in which they run."""
        images, rows, columns = self.layer.shape
        corners = product(range(0, rows, self.size[0]), range(0, columns, self.size[1]))
        places = list(product(range(images), corners))
        if self.by_group:
            return ((group, *place) for group in self.groups for place in places)
        return ((group, *place) for place in places for group in self.groups)


def _forms(layer: Layer) -> Iterator[tuple[Kind, bool]]:
    """Each kind of step that can do a layer, and whether it does two blocks at once."""
    if layer.depthwise:
        yield Kind.DEPTHWISE, False
        return
    yield Kind.XNOR, False
    coding = max((view.coding for view in layer.source), key=lambda coding: coding.top)
    top = coding.step * (2**layer.activation_bits - 1)
    spills = top * np.abs(layer.weights).sum((1, 2, 3), np.int64).max() >= 2 ** (15 + SPILL_BITS)
    bytes_fit = coding.step == 1 or np.abs(layer.weights).max() < 64
    wide_side = any(view.upper for view in layer.side)
    yield Kind.DENSE, bool(layer.blocks > 1 and bytes_fit and not spills and not wide_side)


class _Search:
    def __init__(self, layer: Layer, hardware: Hardware, bus: Bus) -> None:
        self.layer, self.hardware, self.bus = layer, hardware, bus

    def room(self, part: Part, size: Pair) -> float:
        """The share of the map memory that a tile takes. A side operand must fit on one side."""
        banks, footprint = self.hardware.rows, part.footprint
        whole = size[1] == self.layer.shape[2]
        pitch = footprint.pitch(0, size[1]) if whole else size[1] + footprint.across.reach
        tile = Tile(0, (0, 0), size, pitch)
        if footprint.cells(tile) * footprint.columns > isa.most("load_t", "pixels") // 2:
            return np.inf
        if pitch * footprint.columns > isa.most("load_t", "runs"):
            return np.inf
        own, side = footprint.words(tile, banks), part.side.words(tile, banks)
        share = max(own + side, (own + 2 * side) / 2) / self.hardware.map_words
        return share if own + 2 * side <= self.hardware.map_words else np.inf

    def fits(self, part: Part) -> bool:
        return (
            part.weight_words <= self.hardware.weight_words
            and part.entries <= TAP_ENTRIES
            and part.footprint.stride <= isa.most("load_t", "stride")
            and self.room(part, (1, min(self.hardware.rows, self.layer.shape[2]))) <= 1
        )

    def split(self, part: Part) -> list[Part]:
        if self.fits(part):
            return [part]
        if not (halves := part.halves()):
            raise refuse(self.layer.operators[0], "it has too many channels for the map memory")
        return [small for half in halves for small in self.split(half)]

    def sizes(self, parts: list[Part]) -> Iterator[Pair]:
        """Tiles that leave room for the next to load, and some that do not."""
        _, rows, columns = self.layer.shape
        parts = list(
            {
                (p.footprint.stride, p.footprint.down, p.footprint.across, p.side.stride): p
                for p in parts
            }.values()
        )
        found = 0
        for width in dict.fromkeys(ceil_div(columns, strips) for strips in STRIPS):
            half, whole = (
                bisect_right(
                    range(1, rows + 1),
                    share,
                    key=lambda n: max(self.room(p, (n, width)) for p in parts),
                )
                for share in (0.5, 1)
            )
            bands = {ceil_div(rows, whole)} if whole else set()
            if half:
                least = ceil_div(rows, half)
                bands |= {least, least + 1, least + 2, 2 * least, 4 * least, 8 * least}
            yield from {(ceil_div(rows, count), width) for count in bands}
            found += half > 0
            if half == rows or found == 6:
                return

    def loading(self, footprint: Footprint, tile: Tile) -> np.ndarray:
        """The load unit's cycles for a tile, and the memory's."""
        costs = [self.bus.load(read.fields) for read in footprint.reads(tile)]
        return np.array([sum(c.cycles + c.delay for c in costs), sum(c.busy for c in costs)])

    def estimates(self, groups: list[list[Part]], size: Pair) -> Iterator[tuple[float, Tiling]]:
        """Cycles in each order, taking the first group and a middle tile to stand for all."""
        layer, hardware, bus = self.layer, self.hardware, self.bus
        tiling, parts = Tiling(layer, groups, size), groups[0]
        images, rows, columns = layer.shape
        copies = sum(len(group[0].blocks) for group in groups) / len(parts[0].blocks)
        tiles = images * ceil_div(rows, size[0]) * ceil_div(columns, size[1])
        tile = tiling.tile(parts[0], 0, (size[0] * (2 * size[0] <= rows), 0))
        full = images * rows * columns / (size[0] * size[1])

        turns = sum(
            images
            * down
            * across
            * ceil_div(tiling.tile(parts[0], 0, corner).pixels, hardware.rows)
            for (top, down), (left, across) in product(*map(_edges, (rows, columns), size))
            if (corner := (top, left))
        )
        steps = sum(part.cycles for group in groups for part in group)
        run = turns * steps + tiles * sum(map(len, groups)) * RUN_OVERHEAD
        source = self.loading(parts[0].footprint, tile) * len(parts)
        side = self.loading(parts[-1].side, tile)
        words = sum(part.weight_words for group in groups for part in group)
        weights = bus.streaming(WORD_BYTES * (BLOCK * words + CONSTANT_WORDS * layer.blocks))
        store, stored = bus.storing(layer, len(parts[0].blocks), size[1])
        store, stored = (images * rows * columns * copies * n for n in (store, stored))

        shared = len(parts) == 1 and all(g[0].footprint == parts[0].footprint for g in groups)
        resident = words <= hardware.weight_words
        for by_group in (False, True)[: 1 + (len(groups) > 1)]:
            once = shared and (not by_group or tiles == 1)
            maps = full * (source * (1 if once else len(groups)) + side * copies)
            again = tiles if len(parts) > 1 or not (by_group or resident) else 1
            load, loaded = maps + weights * again
            waiting = source[0] + weights / len(groups) / 2
            if self.room(parts[-1], size) > 0.5:
                waiting += maps[0] - source[0]
            if parts[0].weight_words > hardware.weight_words // 2 and not resident:
                waiting += weights * again
            slowest = max(run + waiting, load, store + waiting, loaded + stored)
            # The units never overlap perfectly, so the others' time counts a little.
            cycles = slowest + 0.05 * (run + load + loaded + stored)
            yield cycles, Tiling(layer, groups, size, by_group)

    def tilings(self) -> Iterator[tuple[float, Tiling]]:
        layer = self.layer
        for kind, pairs in _forms(layer):
            counts = set()
            for most in GROUP_BLOCKS[: -1 if pairs else None]:
                parts = list(parts_of(layer, kind, min(most, RUN_BLOCKS), pairs))
                if len(parts) not in counts and all(map(self.fits, parts)):
                    counts.add(len(parts))
                    for size in self.sizes(parts):
                        yield from self.estimates([[part] for part in parts], size)
                    if len(counts) == 4:
                        break
            if not counts:  # One turn's sums stay in the array while the parts go by.
                size = 1, min(self.hardware.rows, layer.shape[2])
                yield from self.estimates([self.split(part) for part in parts], size)


def _edges(length: int, size: int) -> list[Pair]:
    """Where each size of tile first comes along an axis, and how many there are of it."""
    whole, rest = divmod(length, size)
    return [(0, whole)] + [(whole * size, 1)] * bool(rest)


def choose(layer: Layer, hardware: Hardware, bus: Bus) -> Tiling:
    searches = (_Search(form, hardware, bus) for form in (layer, paired(layer)) if form)
    return min((found for search in searches for found in search.tilings()), key=itemgetter(0))[1]
