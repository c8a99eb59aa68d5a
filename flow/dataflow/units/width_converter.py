"""Where a stream changes its number of lanes."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit
from irdc.flow.hardware.resources import Resources


@dataclass(frozen=True, kw_only=True, eq=False)
class WidthConverter(Unit):
    """One side's lanes are a multiple of the other's."""

    module = "irdc_width_converter"
    delay = 2

    to_lanes: int

    @property
    def out_lanes(self) -> int:
        return self.to_lanes

    @property
    def cycles(self) -> int:
        return self.pixels * self.channels // min(self.lanes, self.to_lanes)

    def pace(self, period: int) -> Pace:
        return Pace(lag=max(self.lanes, self.to_lanes) * period / (self.pixels * self.channels))

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        return super().finish(arrivals) + (self.lanes - 1) // self.to_lanes - 1

    def parameters(self) -> Parameters:
        return {
            "BITS": self.in_type.bits,
            "IN_LANES": self.lanes,
            "OUT_LANES": self.to_lanes,
        }

    def logic(self) -> Resources:
        narrow, wide = sorted((self.lanes * self.in_type.bits, self.to_lanes * self.in_type.bits))
        lut = narrow if self.to_lanes > self.lanes else wide + narrow
        return Resources(lut=10 + lut, ff=8 + narrow + wide)
