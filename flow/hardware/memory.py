"""A unit's memories: what they cost in LUTs or in block RAM, and the files that fill them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from irdc.flow.hardware.arithmetic import ceil_div, clog2, power_of_two
from irdc.flow.hardware.resources import Resources

# By depth: the width of a RAMB18 and of a RAMB36, as simple dual-port memory.
BLOCK_WIDTHS = {
    512: (36, 72),
    1024: (18, 36),
    2048: (9, 18),
    4096: (4, 9),
    8192: (2, 4),
    16384: (1, 2),
    32768: (0, 1),
}
QUICK_LUT_WORDS = 1024  # To pick among more words in LUTs takes too long for 200 MHz.
LUT_COLUMN = 512  # The LUTs of a ROM that share an address.


def _select_luts(choices: int) -> float:
    """LUTs that pick one bit out of `choices`."""
    return 0 if choices == 1 else max(1, choices / 3)


def column_bits(width: int, depth: int, block: bool) -> int:
    """The width of the columns that irdc_memory_shape_pkg cuts a memory into."""
    if not block:
        return max(LUT_COLUMN // ceil_div(depth, 64), 1)
    return BLOCK_WIDTHS[min(power_of_two(depth), 32768)][1] if clog2(depth) >= 12 else width


@dataclass(frozen=True)
class Memory:
    """`copies` memories of one shape. The RTL parameter NAME_BLOCK says where they go."""

    name: str
    width: int
    depth: int
    read_only: bool = False
    copies: int = 1

    @cache  # noqa: B019 (a memory is a few numbers, and folding asks again and again)
    def cost(self, block: bool) -> Resources:
        if block:
            words = max(power_of_two(self.depth), min(BLOCK_WIDTHS))
            rows = ceil_div(words, max(BLOCK_WIDTHS))
            half, whole = BLOCK_WIDTHS[words // rows]
            wholes, rest = divmod(self.width, whole)
            size = rows * (wholes + (rest and (0.5 if rest <= half else 1)))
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
