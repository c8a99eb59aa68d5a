"""A FIFO between two units."""

from dataclasses import dataclass

from irdc.flow.dataflow.units.base import Parameters, Unit
from irdc.flow.hardware.arithmetic import clog2, power_of_two
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources

SHIFT_REGISTER = 32  # FINN's FIFO is a shift register up to this many words, and its output's.
LEAST_BLOCK = 512


@dataclass(frozen=True, kw_only=True, eq=False)
class Buffer(Unit):
    """Holds at least `depth` beats."""

    module = "irdc_buffer"
    delay = 3

    depth: int

    @property
    def _width(self) -> int:
        return self.lanes * self.in_type.bits

    def _banks(self, block: bool) -> list[int]:
        """FINN rounds a memory up to a power of two, or in block RAM to the sum of two."""
        whole = power_of_two(self.depth)
        rest = max(power_of_two(self.depth - whole // 2), LEAST_BLOCK)
        return [whole // 2, rest] if block and rest < whole // 2 else [whole]

    def parameters(self) -> Parameters:
        return {"WIDTH": self._width, "DEPTH": max(sum(self._banks(bool(self.block))), 4) + 1}

    def memories(self) -> list[Memory]:
        if self.depth <= SHIFT_REGISTER:
            return []
        return [Memory("words", self._width, depth) for depth in self._banks(bool(self.block))]

    def logic(self) -> Resources:
        if self.depth <= SHIFT_REGISTER:
            return Resources(lut=12 + self._width, ff=8 + self._width)
        banks, address = len(self._banks(bool(self.block))), clog2(self.depth)
        return Resources(
            lut=8 + 2.3 * address + (banks - 1) * self._width, ff=4 * address + banks * self._width
        )
