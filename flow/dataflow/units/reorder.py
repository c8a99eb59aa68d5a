"""What the units share that store a block of pixels, and then read it in another order."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit, queue
from irdc.flow.hardware.arithmetic import clog2
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources


@dataclass(frozen=True, kw_only=True, eq=False)
class Reorder(Unit):
    """One bank of irdc_reorder fills with a block while the block before it is read."""

    delay = 4

    @property
    @abstractmethod
    def block_pixels(self) -> int:
        """Of the input."""

    @property
    def _blocks(self) -> int:
        return self.pixels // self.block_pixels

    @property
    def _out_beats(self) -> int:
        """In an output pixel."""
        return self.out_shape[2] // self.lanes

    @property
    def cycles(self) -> int:
        rows, columns, _ = self.out_shape
        return max(self.pixels * self.beats, rows * columns * self._out_beats)

    def pace(self, period: int) -> Pace:
        return Pace(lag=period / self._blocks, pause=self.delay)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        stored = queue(arrivals, self.beats)[self.block_pixels - 1 :: self.block_pixels]
        pixels = self.out_shape[0] * self.out_shape[1] // self._blocks
        return queue(np.repeat(stored, pixels) + self._out_beats, self._out_beats) + self.delay - 1

    def memories(self) -> list[Memory]:
        return [Memory("banks", self.lanes * self.in_type.bits, 2 * self.block_pixels * self.beats)]

    def logic(self) -> Resources:
        address, width = clog2(self.block_pixels * self.beats), self.lanes * self.in_type.bits
        return Resources(lut=20 + 5 * address + width, ff=20 + 4 * address + 2 * width)


@dataclass(frozen=True, kw_only=True, eq=False)
class Expand(Reorder):
    """Each input pixel becomes `factor` output pixels, down and across."""

    module = "irdc_expand"

    factor: tuple[int, int]

    @property
    def block_pixels(self) -> int:
        return self.shape[1] if self.factor[0] > 1 else 1

    def parameters(self) -> Parameters:
        return {
            "WIDTH": self.lanes * self.in_type.bits,
            "PIXELS": self.block_pixels,
            "IN_BEATS": self.beats,
            "OUT_BEATS": self._out_beats,
            "DOWN": self.factor[0],
            "ACROSS": self.factor[1],
        }
