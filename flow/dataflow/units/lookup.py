"""Any function of one value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irdc.flow.dataflow.units.base import Parameters, Unit
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.graph.ops import lookup
from irdc.flow.hardware.memory import Memory, to_bits
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Lookup(Unit):
    """y = table[x], where a negative x counts from the end. Each lane has a copy of the table."""

    module = "irdc_lookup"
    delay = 3

    table: np.ndarray

    @cached_property
    def out_type(self) -> Integer:
        return Integer.holding(self.table.min(), self.table.max())

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.table[values[0]]

    def parameters(self) -> Parameters:
        return {"LANES": self.lanes, "IN_BITS": self.in_type.bits, "OUT_BITS": self.out_type.bits}

    def memories(self) -> list[Memory]:
        return [Memory("table", self.out_type.bits, len(self.table), True, copies=self.lanes)]

    def contents(self) -> dict[str, np.ndarray]:
        return {"table": to_bits(self.table[:, None], self.out_type.bits)}

    def logic(self) -> Resources:
        width = self.lanes * self.out_type.bits
        return Resources(lut=6 + width, ff=5 + 3 * width)


@map_operator.register
def _(operator: lookup.Lookup, mapper: Mapper) -> Encoded:
    x, tensor = mapper.uniform(operator.input), operator.input
    codes = np.roll(np.arange(x.type.low, x.type.high + 1), x.type.low)
    values = (x.gain * codes + x.bias >> x.shift).clip(tensor.low, tensor.high)
    return mapper.add(Lookup, x, table=operator.compute(values))
