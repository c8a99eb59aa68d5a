"""A shortcut that changes its number of channels."""

import math
from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit
from irdc.flow.graph import Shape
from irdc.flow.hardware.arithmetic import clog2, divisors
from irdc.flow.hardware.memory import Memory, line
from irdc.flow.hardware.resources import Resources


@dataclass(frozen=True, kw_only=True, eq=False)
class Tile(Unit):
    """y[c] = x[c mod channels]."""

    module = "irdc_tile"
    delay = 1

    to_channels: int

    @property
    def out_shape(self) -> Shape:
        return *self.shape[:2], self.to_channels

    @property
    def cycles(self) -> int:
        return self.pixels * max(self.channels, self.to_channels) // self.lanes

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return values[0][..., np.arange(self.to_channels) % self.channels]

    def lane_choices(self) -> tuple[int, ...]:
        return divisors(math.gcd(self.channels, self.to_channels))

    def pace(self, period: int) -> Pace:
        # The side with fewer channels moves all of them at the start of each pixel.
        pixel = period / self.pixels
        return (
            Pace(lag=pixel, pause=pixel) if self.to_channels > self.channels else Pace(early=pixel)
        )

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        return super().finish(arrivals) + max(self.to_channels - self.channels, 0) // self.lanes

    def parameters(self) -> Parameters:
        return {
            "WIDTH": self.lanes * self.in_type.bits,
            "IN_BEATS": self.beats,
            "OUT_BEATS": self.to_channels // self.lanes,
        }

    def memories(self) -> list[Memory]:
        repeats = self.to_channels > self.channels
        return line("pixel", self.lanes * self.in_type.bits, self.beats) if repeats else []

    def logic(self) -> Resources:
        width = self.lanes * self.in_type.bits
        return Resources(lut=15 + 2 * clog2(self.beats) + 2 * width, ff=25 + 3 * width)
