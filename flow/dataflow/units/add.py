"""Where two branches join."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irdc.flow.dataflow.units.base import Parameters, Unit
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.dataflow.units.requant import Scales, multipliers
from irdc.flow.graph.ops import add
from irdc.flow.graph.ops.requant import shifted
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Add(Unit):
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


@dataclass(frozen=True, kw_only=True, eq=False)
class ScaledAdd(Add):
    """y[c] = clip((a[c]·gain[0, c] + b[c]·gain[1, c] + bias[c]) >> shift, low, high)."""

    module = "irdc_scaled_add"

    gain: np.ndarray
    bias: np.ndarray
    shift: int
    even: bool = False

    @cached_property
    def _scales(self) -> Scales:
        return Scales.of(self.gain, self.bias, self.lanes)

    @property
    def delay(self) -> int:  # type: ignore[override]
        return 5 + sum(map(multipliers, self.in_types))

    def compute(self, *values: np.ndarray) -> np.ndarray:
        total = values[0] * self.gain[0] + values[1] * self.gain[1] + self.bias
        return shifted(total, self.shift, self.even).clip(self.low, self.high)

    def parameters(self) -> Parameters:
        rounding = {"SHIFT": self.shift, "EVEN": self.even}
        return super().parameters() | self._scales.parameters() | rounding

    def memories(self) -> list[Memory]:
        return [self._scales.memory()]

    def contents(self) -> dict[str, np.ndarray]:
        return {"scales": self._scales.words()}

    def logic(self) -> Resources:
        wide = sum(map(multipliers, self.in_types)) - 2
        lane_ffs = 3 * self.out_type.bits + 50 * wide
        return Resources(
            lut=15 + self.lanes * (self.out_type.bits + 8 + 30 * wide),
            ff=25 + self.lanes * lane_ffs,
            dsp=self.lanes * sum(map(multipliers, self.in_types)),
        )


@map_operator.register
def _(operator: add.Add, mapper: Mapper) -> Encoded:
    a, b = map(mapper.decoded, operator.inputs)
    fields = {"other_type": b.type, "low": operator.low, "high": operator.high}
    if operator.plain:
        return mapper.add(Add, a, b, **fields)
    channels = operator.input.channels
    gain = np.broadcast_to(operator.gain, (2, channels))
    bias = np.broadcast_to(operator.bias, channels)
    if multipliers(a.type) > multipliers(b.type):
        a, b, gain, fields["other_type"] = b, a, gain[::-1], a.type
    rounding = {"shift": operator.shift, "even": operator.even}
    return mapper.add(ScaledAdd, a, b, gain=gain, bias=bias, **rounding, **fields)
