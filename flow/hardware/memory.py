"""A unit's memories: what they cost in LUTs or in block RAM, and the files that fill them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from irdc.flow.hardware.arithmetic import ceil_div, power_of_two
from irdc.flow.hardware.resources import Resources

# Depth, width and size in BRAM36, as simple dual-port memory.
BLOCK_SHAPES = (
    *((16384 >> k, width, 0.5) for k, width in enumerate((1, 2, 4, 9, 18, 36))),
    *((32768 >> k, width, 1.0) for k, width in enumerate((1, 2, 4, 9, 18, 36, 72))),
)


def _select_luts(choices: int) -> float:
    """LUTs that pick one bit out of `choices`."""
    return 0 if choices == 1 else max(1, choices / 3)


class Memory(NamedTuple):
    """`copies` memories of one shape. The RTL parameter NAME_BLOCK says where they go."""

    name: str
    width: int
    depth: int
    read_only: bool = False
    copies: int = 1

    @cache  # noqa: B019 (a memory is a few numbers, and folding asks again and again)
    def cost(self, block: bool) -> Resources:
        if block:
            words = power_of_two(self.depth)
            size, rows = min(
                (size * ceil_div(self.width, width) * (rows := ceil_div(words, depth)), rows)
                for depth, width, size in BLOCK_SHAPES
            )
            lut = self.width * _select_luts(rows) + (rows if rows > 1 else 0)
            return Resources(lut=self.copies * lut, bram36=self.copies * size)
        rows = ceil_div(self.depth, 64)
        if self.read_only and self.depth <= 8:
            # So few words have only so many different columns.
            lut = min(self.width, 2**self.depth - 2)
        elif self.read_only:
            lut = self.width * (rows if rows <= 4 else rows * 1.1)
        elif self.depth <= 32:
            lut = 4 * ceil_div(self.width, 6)
        else:
            lut = rows * (4 * ceil_div(self.width, 3) + (rows > 1)) + self.width * _select_luts(
                rows
            )
        return Resources(lut=self.copies * lut, ff=self.copies * self.width)


def line(name: str, width: int, steps: int) -> list[Memory]:
    """The memory of an irdc_line, which makes a short delay from flip-flops alone."""
    return [Memory(name, width, steps - 1)] if steps > 4 else []


def to_bits(values: np.ndarray, bits: int) -> np.ndarray:
    """[words, fields] of integers to [words, fields * bits] of bits, the lowest first."""
    spread = (values.astype(np.int64)[..., None] >> np.arange(bits)) & 1
    return spread.astype(np.uint8).reshape(len(values), -1)


def to_hex(bits: np.ndarray) -> str:
    """[words, width] of bits as `$readmemh` reads them."""
    digits = ceil_div(bits.shape[1], 4)
    words = np.packbits(bits, axis=1, bitorder="little")[:, ::-1]
    return "".join(f"{word.tobytes().hex()[-digits:]}\n" for word in words)
