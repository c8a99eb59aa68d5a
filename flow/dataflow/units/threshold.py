"""The sign activation."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Parameters, Unit
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.graph import BIT
from irdc.flow.graph.ops import threshold
from irdc.flow.hardware.arithmetic import clog2
from irdc.flow.hardware.memory import Memory, to_bits
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Threshold(Unit):
    """y[c] = x[c] ≥ thresholds[c], which run from the least x to one more than the greatest."""

    module = "irdc_threshold"
    delay = 4

    thresholds: np.ndarray

    @property
    def out_type(self) -> Integer:
        return BIT

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (values[0] >= self.thresholds).astype(np.int64)

    def parameters(self) -> Parameters:
        return {
            "CHANNELS": self.channels,
            "LANES": self.lanes,
            "IN_BITS": self.in_type.bits,
            "IN_SIGNED": self.in_type.signed,
        }

    def memories(self) -> list[Memory]:
        return [Memory("thresholds", self.lanes * (self.in_type.bits + 1), self.beats, True)]

    def contents(self) -> dict[str, np.ndarray]:
        words = self.thresholds.reshape(self.beats, self.lanes)
        return {"thresholds": to_bits(words, self.in_type.bits + 1)}

    def logic(self) -> Resources:
        bits = self.lanes * self.in_type.bits
        return Resources(lut=6 + clog2(self.beats) + 0.7 * bits, ff=16 + 3.3 * bits)


@map_operator.register
def _(operator: threshold.Threshold, mapper: Mapper) -> Encoded:
    x = mapper.encoded(operator.input)
    least = -((x.bias - (operator.thresholds << x.shift)) // x.gain)
    return mapper.add(Threshold, x, thresholds=least.clip(x.type.low, x.type.high + 1)).as_signs()
