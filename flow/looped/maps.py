"""Feature maps in memory.

A map is a tuple of views, whose channels follow one another. So a concatenation, a slice or a
stride is only addressing. A view's channels start a block of 16, and its last block may be part
full: a channel's *lane* is its place when those gaps are counted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from irdc.flow.graph.window import Pair
from irdc.flow.hardware.arithmetic import ceil_div, clog2, round_up
from irdc.flow.looped.isa import BLOCK, REGION_BITS, Region

ALIGNMENT = 256  # Bytes in the longest burst.
PICTURE_PITCH = 4


class Coding(NamedTuple):
    """Memory holds codes from 0 to `top`, and a value is step·code − zero."""

    zero: int
    step: int
    top: int

    @classmethod
    def holding(cls, low: int, high: int) -> "Coding":
        zero = max(-low, 0)
        return cls(zero, 1, max(high, 0) + zero)

    @property
    def low(self) -> int:
        return -self.zero

    @property
    def high(self) -> int:
        return self.step * self.top - self.zero

    @property
    def wide(self) -> bool:
        return self.top > BYTES.top

    def code(self, value: int) -> int | None:
        """What stands for a value, if anything of as many bytes as the codes does."""
        code, rest = divmod(value + self.zero, self.step)
        return code if not rest and 0 <= code < 1 << 8 * (1 + self.wide) else None


SIGNS, BYTES, SIGNED_BYTES = Coding(1, 2, 1), Coding(0, 1, 255), Coding(128, 1, 255)


@dataclass(eq=False)
class Buffer:
    region: Region
    size: int
    row: int  # Bytes in a row, which is how finely readers wait for writers.
    offset: int = 0  # In its region, once the memory is planned.

    @property
    def address(self) -> int:
        return self.region << REGION_BITS | self.offset

    @property
    def rows(self) -> int:
        return self.size // self.row

    def span(self, extent: range) -> slice:
        """The rows that some bytes are in."""
        return slice(extent.start // self.row, ceil_div(extent.stop, self.row))


@dataclass(frozen=True)
class View:
    """[images, rows, columns, channels] of codes, each 2**width bits."""

    buffer: Buffer
    shape: tuple[int, int, int, int]
    pitches: tuple[int, int, int]  # In bytes.
    width: int
    coding: Coding
    offset: int = 0
    upper: Buffer | None = None  # The high bytes of wide codes, laid out like the low ones.

    @classmethod
    def new(cls, shape: Sequence[int], coding: Coding, region: Region = Region.SCRATCH) -> Self:
        """An empty map. An output holds 16-bit values, not codes."""
        images, rows, columns, channels = shape
        whole = region == Region.OUTPUT
        width = 4 if whole else min(clog2(max(coding.top.bit_length(), 1)), 3)
        pixel = round_up(channels, BLOCK) << width >> 3
        pitches = rows * columns * pixel, columns * pixel, pixel
        low, high = (Buffer(region, images * pitches[0], pitches[1]) for _ in range(2))
        upper = high if coding.wide and not whole else None
        return cls(low, (images, rows, columns, channels), pitches, width, coding, 0, upper)

    @property
    def channels(self) -> int:
        return self.shape[3]

    @property
    def blocks(self) -> int:
        return ceil_div(self.channels, BLOCK)

    @property
    def block_bytes(self) -> int:
        """A picture has only four bytes a pixel."""
        picture = self.buffer.region == Region.INPUT and self.channels <= PICTURE_PITCH
        return PICTURE_PITCH if picture else BLOCK << self.width >> 3

    def at(self, image: int, row: int, column: int) -> int:
        """Bytes from the start of the buffer to a pixel."""
        pitches = self.pitches
        return self.offset + image * pitches[0] + row * pitches[1] + column * pitches[2]

    def halves(self) -> tuple["View", ...]:
        """The low bytes of its codes and any high ones, as maps of their own."""
        if self.upper is None:
            return (self,)
        return tuple(
            replace(self, buffer=buffer, upper=None, coding=BYTES)
            for buffer in (self.buffer, self.upper)
        )

    def picked(self, first: int, channels: int) -> Self:
        """Some channels. The first must start a block."""
        offset = self.offset + (first << self.width >> 3)
        return replace(self, shape=(*self.shape[:3], channels), offset=offset)

    def image(self, index: int) -> Self:
        return replace(self, shape=(1, *self.shape[1:]), offset=self.at(index, 0, 0))

    def sampled(self, start: Sequence[int], stride: Pair, size: Pair) -> Self:
        image, row, pixel = self.pitches
        return replace(
            self,
            shape=(self.shape[0], *size, self.channels),
            pitches=(image, row * stride[0], pixel * stride[1]),
            offset=self.at(0, *start),
        )

    def as_row(self) -> Self:
        """Images of one pixel, as the pixels of one image."""
        images, pitch = self.shape[0], self.pitches[0]
        pitches = images * pitch, images * pitch, pitch
        return replace(self, shape=(1, 1, images, self.channels), pitches=pitches)


Map = tuple[View, ...]


def channels_of(views: Map) -> int:
    return sum(view.channels for view in views)


def bounds(views: Map) -> tuple[int, int]:
    """The least value that a map can hold, and the greatest."""
    return min(view.coding.low for view in views), max(view.coding.high for view in views)


def common_coding(views: Map) -> Coding:
    codings = {view.coding for view in views}
    return codings.pop() if len(codings) == 1 else Coding.holding(*bounds(views))


def starts(views: Map) -> Iterator[tuple[View, int, int]]:
    """Each view, with its first channel and its first block."""
    channel = block = 0
    for view in views:
        yield view, channel, block
        channel, block = channel + view.channels, block + view.blocks


def lanes_of(views: Map) -> np.ndarray:
    return np.concatenate([BLOCK * first + np.arange(v.channels) for v, _, first in starts(views)])


def per_channel(views: Map, field: str) -> np.ndarray:
    """A field of each channel's coding."""
    values = [getattr(view.coding, field) for view in views]
    return np.repeat(values, [view.channels for view in views])


def with_gaps(view: View, lanes: np.ndarray) -> Map:
    """The map whose channels are in these lanes of a view."""
    runs = np.split(lanes, np.flatnonzero(np.diff(lanes) != 1) + 1)
    return tuple(view.picked(int(run[0]), len(run)) for run in runs)


def addressed(views: Map, channels: np.ndarray) -> Map | None:
    """Some channels of a map, if addressing alone can pick them."""
    owners = np.repeat(np.arange(len(views)), [view.channels for view in views])[channels]
    within = np.concatenate([np.arange(view.channels) for view in views])[channels]
    firsts = [0, *np.flatnonzero((np.diff(within) != 1) | (np.diff(owners) != 0)) + 1]
    if (within[firsts] % BLOCK).any():
        return None
    counts = np.diff([*firsts, len(channels)])
    return tuple(
        views[owners[first]].picked(int(within[first]), int(count))
        for first, count in zip(firsts, counts, strict=True)
    )


def place(lives: dict[Buffer, range]) -> int:
    """Give offsets to buffers, so that only those whose lives do not meet share bytes.

    Return the bytes that they take.
    """
    placed: list[Buffer] = []
    for buffer in sorted(lives, key=lambda buffer: -buffer.size):
        life, buffer.offset = lives[buffer], 0
        rivals = (b for b in placed if lives[b].start < life.stop and life.start < lives[b].stop)
        for other in sorted(rivals, key=lambda other: other.offset):
            if buffer.offset + buffer.size <= other.offset:
                break
            buffer.offset = max(buffer.offset, round_up(other.offset + other.size, ALIGNMENT))
        placed.append(buffer)
    return max((buffer.offset + buffer.size for buffer in placed), default=0)
