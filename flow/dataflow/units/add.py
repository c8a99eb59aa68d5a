"""Where a shortcut joins."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Layer, Parameters
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Add(Layer):
    """y = clip(a + b, low, high)."""

    module = "irdc_add"
    delay = 3

    other_type: Integer
    low: int
    high: int

    @property
    def in_types(self) -> tuple[Integer, ...]:
        return self.in_type, self.other_type

    @property
    def out_type(self) -> Integer:
        return Integer.holding(self.low, self.high)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (values[0] + values[1]).clip(self.low, self.high)

    def parameters(self) -> Parameters:
        return {
            "LANES": self.lanes,
            "A_BITS": self.in_type.bits,
            "A_SIGNED": self.in_type.signed,
            "B_BITS": self.other_type.bits,
            "B_SIGNED": self.other_type.signed,
            "OUT_BITS": self.out_type.bits,
            "LOW": self.low,
            "HIGH": self.high,
        }

    def logic(self) -> Resources:
        widest, out_bits = max(self.in_type.bits, self.other_type.bits), self.out_type.bits
        return Resources(
            lut=6 + self.lanes * (widest + out_bits - 1),
            ff=4 + self.lanes * (3 * widest + 2 * out_bits),
        )
