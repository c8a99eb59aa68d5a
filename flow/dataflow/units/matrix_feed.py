"""The ring of input vectors in irdc_matrix_feed."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from irdc.flow.hardware.arithmetic import ceil_div, clog2, divisors, round_up
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources

LUT_RAM_BITS = 6  # The width of four LUTs as RAM.
MOST_WASTE = 1 / 8
UNREGISTERED_DEPTH = 64  # LUT RAM up to this depth is quick enough without an output register.


@cache
def column(simd: int, lanes: int, bits: int) -> int:
    """The fewest values to write at once that leave little of the LUT RAM empty."""
    for beats in divisors(simd // lanes):
        width = beats * lanes * bits
        if round_up(width, LUT_RAM_BITS) <= width * (1 + MOST_WASTE):
            return beats * lanes
    return simd


@dataclass(frozen=True, kw_only=True)
class Ring(Memory):
    """Written by columns and read by slices, with a bank wherever the two overlap."""

    column_bits: int
    slice_bits: int

    @cache  # noqa: B019 (as in Memory)
    def cost(self, block: bool) -> Resources:
        gathered = self.width if block else self.column_bits
        edges = {*range(0, self.width, gathered), *range(0, self.width, self.slice_bits)}
        widths = Counter(high - low for low, high in pairwise([*sorted(edges), self.width]))
        banks = (Memory(self.name, width, self.depth, copies=n) for width, n in widths.items())
        enables, slices = self.width // gathered - 1, ceil_div(self.width, self.slice_bits)
        registered = block or self.depth > UNREGISTERED_DEPTH
        return sum((bank.cost(block) for bank in banks), Resources(lut=enables))._replace(
            ff=gathered + enables + registered * self.width + (slices + 1) * clog2(self.depth)
        )
