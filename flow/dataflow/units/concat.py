"""Where two streams' channels join end to end."""

import math
from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.graph import Shape
from irdc.flow.graph.ops import concat
from irdc.flow.hardware.arithmetic import clog2, divisors
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Concat(Unit):
    module = "irdc_concat"
    delay = 1

    other_type: Integer
    other_channels: int

    @property
    def in_types(self) -> tuple[Integer, ...]:
        return self.in_type, self.other_type

    @property
    def in_shapes(self) -> tuple[Shape, ...]:
        return self.shape, (*self.shape[:2], self.other_channels)

    @property
    def out_type(self) -> Integer:
        a, b = self.in_types
        return Integer.holding(min(a.low, b.low), max(a.high, b.high))

    @property
    def out_shape(self) -> Shape:
        return *self.shape[:2], self.channels + self.other_channels

    @property
    def cycles(self) -> int:
        return self.pixels * self.out_shape[2] // self.lanes

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.concatenate(values, 2)

    def lane_choices(self) -> tuple[int, ...]:
        return divisors(math.gcd(self.channels, self.other_channels))

    def pace(self, period: int) -> Pace:
        # Each input is read in a burst, and waits while the other is.
        pixel = period / self.pixels
        return Pace(lag=pixel, pause=pixel)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        return super().finish(arrivals) + self.other_channels // self.lanes

    def parameters(self) -> Parameters:
        return {
            "LANES": self.lanes,
            "A_BEATS": self.beats,
            "A_BITS": self.in_type.bits,
            "A_SIGNED": self.in_type.signed,
            "B_BEATS": self.other_channels // self.lanes,
            "B_BITS": self.other_type.bits,
            "B_SIGNED": self.other_type.signed,
            "OUT_BITS": self.out_type.bits,
        }

    def logic(self) -> Resources:
        width = self.lanes * self.out_type.bits
        return Resources(lut=10 + 2 * clog2(self.beats) + 2 * width, ff=12 + 2 * width)


@map_operator.register
def _(operator: concat.Concat, mapper: Mapper) -> Encoded:
    joined, *others = map(mapper.uniform if operator.bipolar else mapper.decoded, operator.inputs)
    for x in others:
        joined = mapper.add(Concat, joined, x, other_type=x.type, other_channels=x.shape[2]).like(x)
    return joined
