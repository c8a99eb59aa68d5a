"""How a tile of a feature map lies in the map memory, and the loads that put it there.

A tile's rows follow one another at a *pitch*, so a tap is the same distance from every pixel. With
a stride, the pixels between one window and the next make one *cell*. Cells go to the banks in turn,
and a cell's words are [view, row, column, block or plane].
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from irdc.flow.graph.window import Pair
from irdc.flow.hardware.arithmetic import ceil_div, clog2
from irdc.flow.looped.isa import LANES, WORD_BYTES, Fields, Target
from irdc.flow.looped.maps import Buffer, View


class Tile(NamedTuple):
    """Some of a layer's results."""

    image: int
    corner: Pair
    size: Pair
    pitch: int

    @property
    def pixels(self) -> int:
        """From its first to its last, with those between the rows, whose results are dropped."""
        return (self.size[0] - 1) * self.pitch + self.size[1]


class Read(NamedTuple):
    """A load, and the bytes of a buffer that it needs."""

    fields: Fields
    buffer: Buffer
    extent: range = range(0)


@dataclass(frozen=True)
class Axis:
    """Where a window's taps are along one axis, from the pixel at stride·(result's place)."""

    offsets: tuple[int, ...]  # Ascending.
    stride: int

    @cached_property
    def reach(self) -> int:
        """In cells."""
        return (self.offsets[-1] - self.offsets[0]) // self.stride

    @cached_property
    def reaches(self) -> dict[int, int]:
        """The same for each place within a cell that a tap has."""
        places = (divmod(offset - self.offsets[0], self.stride) for offset in self.offsets)
        return {phase: cell for cell, phase in places}


class Source(NamedTuple):
    view: View
    pad: int
    planes: int  # 0 for bytes.

    @property
    def words(self) -> int:
        view = self.view
        return ceil_div(view.channels, LANES) * self.planes if self.planes else view.blocks

    def chunking(self) -> Fields:
        """A map of single bits is already its own plane, if its pixels lie in whole chunks."""
        view = self.view
        size = view.blocks * view.block_bytes
        chunk = min(size, WORD_BYTES)
        starts = WORD_BYTES, size, view.offset, *view.pitches
        if (view.width, self.planes, self.pad) == (0, 1, 0) and not any(n % chunk for n in starts):
            return {"size": clog2(chunk) - 1, "beats": size // chunk, "width": 3}
        size = clog2(view.block_bytes) - 1
        return {"size": size, "beats": view.blocks, "width": view.width, "planes": self.planes}


@dataclass(frozen=True)
class Footprint:
    sources: tuple[Source, ...]
    down: Axis
    across: Axis

    @cached_property
    def columns(self) -> int:
        """In a cell. A load can skip columns only if it takes just one of them."""
        return self.across.stride if len(self.across.reaches) > 1 else 1

    @cached_property
    def starts(self) -> Sequence[int]:
        """Each source's first word in a cell, and the cell's size."""
        starts = [0]
        for source in self.sources:
            starts.append(starts[-1] + len(self.down.reaches) * self.columns * source.words)
        return starts

    @property
    def stride(self) -> int:
        return self.starts[-1]

    @cached_property
    def row(self) -> "Footprint":
        """One row of it, as a tile of its own."""
        return Footprint(self.sources, Axis((0,), 1), self.across)

    def rows(self, tile: Tile) -> list[Tile]:
        """Those rows, for a tile that is one row of results."""
        top, left = tile.corner
        return [tile._replace(corner=(top * self.down.stride + n, left)) for n in self.down.offsets]

    def pitch(self, first: int, count: int) -> int:
        """Of a tile's columns. The padding after a row can also be that before the next."""
        across, shared = self.across, 0
        if self.sources:
            start = first * across.stride + across.offsets[0]
            end = start + (count + across.reach) * across.stride
            shared = min(-start, end - self.sources[0].view.shape[2]) // across.stride
        return count + across.reach - min(max(shared, 0), across.reach)

    def cells(self, tile: Tile, rows_beyond: int | None = None) -> int:
        rows_beyond = self.down.reach if rows_beyond is None else rows_beyond
        return tile.pixels + rows_beyond * tile.pitch + self.across.reach

    def words(self, tile: Tile, banks: int) -> int:
        return ceil_div(self.cells(tile), banks) * self.stride

    def place(self, source: int, offset: Pair, pitch: int, banks: int) -> dict[str, int]:
        """Where a tap finds a source."""
        row, row_phase = divmod(offset[0] - self.down.offsets[0], self.down.stride)
        column, column_phase = divmod(offset[1] - self.across.offsets[0], self.across.stride)
        turn, bank = divmod(row * pitch + column, banks)
        within = list(self.down.reaches).index(row_phase) * self.columns + column_phase
        word = turn * self.stride + self.starts[source] + within * self.sources[source].words
        return {"bank": bank, "word": word}

    def reads(self, tile: Tile) -> Iterator[Read]:
        """Their `word` counts from the tile's first."""
        down, across, spacing = self.down, self.across, self.across.stride // self.columns
        pitch = tile.pitch * self.columns
        first_column = tile.corner[1] * across.stride + across.offsets[0]
        wanted = min(pitch, (tile.size[1] + across.reach) * self.columns)
        for source, start in zip(self.sources, self.starts, strict=False):
            view, chunking, span = source.view, source.chunking(), source.words * self.columns
            left, right = _inside(first_column, spacing, wanted, view.shape[2])
            for index, (phase, reach) in enumerate(down.reaches.items()):
                first_row = tile.corner[0] * down.stride + down.offsets[0] + phase
                top, bottom = _inside(first_row, down.stride, tile.size[0] + reach, view.shape[1])
                bottom = bottom if left < right else top
                at = view.at(
                    tile.image, first_row + top * down.stride, first_column + left * spacing
                )
                fields = {
                    **chunking,
                    "target": Target.MAP,
                    "word": start + index * span,
                    "stride": self.stride,
                    "span": span,
                    "pixels": self.cells(tile, reach) * self.columns,
                    "pitch": pitch,
                    "pad": source.pad,
                }
                if top == bottom:
                    yield Read(fields, view.buffer)
                    continue
                row_pitch, pixel_pitch = view.pitches[1] * down.stride, view.pitches[2] * spacing
                pixel, count = chunking["beats"] << chunking["size"] + 1, right - left
                joined = count if pixel == pixel_pitch else 1
                fields |= {"top": top, "bottom": bottom, "left": left, "right": right}
                fields |= {
                    "address": view.buffer.address + at,
                    "chunks": chunking["beats"] * joined,
                    "runs": count // joined,
                    "run_pitch": pixel_pitch * (count > joined),
                    "rows": bottom - top,
                    "row_pitch": row_pitch * (bottom - top > 1),
                }
                end = at + (bottom - top - 1) * row_pitch + (count - 1) * pixel_pitch + pixel
                yield Read(fields, view.buffer, range(at, end))


def _inside(first: int, step: int, count: int, length: int) -> Pair:
    """The n below `count` for which 0 ≤ first + n·step < length: the least, and one past all."""
    start = min(max(ceil_div(-first, step), 0), count)
    return start, max(min(ceil_div(length - first, step), count), start)


NOTHING = Footprint((), Axis((0,), 1), Axis((0,), 1))
