"""Multiply, shift and saturate."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irdc.flow.dataflow.units.base import Parameters, Unit
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.graph.ops import requant
from irdc.flow.graph.tensor import signed_type
from irdc.flow.hardware.arithmetic import clog2
from irdc.flow.hardware.memory import Memory, to_bits
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer

DSP_BITS = 25  # Signed, of a DSP48E1's wider input.


def multipliers(kind: Integer) -> int:
    """The DSP slices that multiply one value by a gain."""
    return 1 if kind.bits + (not kind.signed) <= DSP_BITS else 2


class Scales(NamedTuple):
    """The memory of gains and biases. If all channels are alike, it lists only one beat's."""

    gain: np.ndarray  # [inputs, channels]
    bias: np.ndarray
    lanes: int
    gain_bits: int
    bias_bits: int

    @classmethod
    def of(cls, gain: np.ndarray, bias: np.ndarray, lanes: int) -> "Scales":
        listed = len(bias) if np.ptp(gain, 1).any() or np.ptp(bias) else lanes
        bits = signed_type(gain).bits, signed_type(bias).bits
        return cls(gain[:, :listed], bias[:listed], lanes, *bits)

    def parameters(self) -> Parameters:
        return {
            "CHANNELS": len(self.bias),
            "GAIN_BITS": self.gain_bits,
            "BIAS_BITS": self.bias_bits,
        }

    def memory(self) -> Memory:
        width = self.lanes * (len(self.gain) * self.gain_bits + self.bias_bits)
        return Memory("scales", width, len(self.bias) // self.lanes, read_only=True)

    def words(self) -> np.ndarray:
        late = np.roll(self.bias, self.lanes)  # Each bias is in the next beat's word.
        fields = to_bits(self.gain.T, self.gain_bits), to_bits(late[:, None], self.bias_bits)
        return np.hstack(fields).reshape(len(self.bias) // self.lanes, -1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Requant(requant.Scaling, Unit):
    module = "irdc_requant"

    @property
    def delay(self) -> int:
        return 5 + multipliers(self.in_type)

    @cached_property
    def _scales(self) -> Scales:
        return Scales.of(self.gain[None], self.bias, self.lanes)

    def parameters(self) -> Parameters:
        return {
            "LANES": self.lanes,
            "IN_BITS": self.in_type.bits,
            "IN_SIGNED": self.in_type.signed,
            **self._scales.parameters(),
            "SHIFT": self.shift,
            "EVEN": self.even,
            "OUT_BITS": self.out_type.bits,
            "LOW": self.low,
            "HIGH": self.high,
        }

    def memories(self) -> list[Memory]:
        return [self._scales.memory()]

    def contents(self) -> dict[str, np.ndarray]:
        return {"scales": self._scales.words()}

    def logic(self) -> Resources:
        out_bits = self.out_type.bits
        lane_luts = out_bits + 8 + self.even * (1 + self.shift // 5)
        lane_ffs = 3 * out_bits
        if multipliers(self.in_type) > 1:  # To add up two slices' products.
            lane_luts, lane_ffs = lane_luts + 30, lane_ffs + 40
        return Resources(
            lut=10 + clog2(self.beats) + self.lanes * lane_luts,
            ff=20 + self.lanes * lane_ffs,
            dsp=self.lanes * multipliers(self.in_type),
        )


def _absorbed(operator: requant.Requant, x: Encoded) -> tuple[np.ndarray, np.ndarray, int]:
    """The gain, bias and shift that give the operator's result straight from the stream."""
    own = np.broadcast_to(operator.gain, operator.input.channels)
    gain, bias = own * x.gain, own * x.bias + (operator.bias << x.shift)
    shift = operator.shift + x.shift
    # Finding a tie takes one bit more, which is set wherever a dropped bit of the bias was.
    while shift > operator.even and not (gain % (2 << operator.even)).any():
        gain, bias, shift = gain >> 1, bias >> 1 | bias & operator.even, shift - 1
    return gain, bias, shift


@map_operator.register
def _(operator: requant.Requant, mapper: Mapper) -> Encoded:
    gain, bias, shift = _absorbed(operator, x := mapper.encoded(operator.input))
    if signed_type(gain).bits > requant.MAX_GAIN_BITS:
        gain, bias, shift = _absorbed(operator, x := mapper.decoded(operator.input))
    limits = {"low": operator.low, "high": operator.high, "even": operator.even}
    return mapper.add(Requant, x, gain=gain, bias=bias, shift=shift, **limits)
