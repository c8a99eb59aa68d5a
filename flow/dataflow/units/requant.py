"""Multiply, shift and saturate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irdc.flow.dataflow.units.arithmetic import clog2
from irdc.flow.dataflow.units.base import Layer, Parameters
from irdc.flow.dataflow.units.memory import Memory, to_bits
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer

MAX_IN_BITS = 24
MAX_GAIN_BITS = 18
MAX_SHIFT = 30


def _signed_bits(values: np.ndarray) -> int:
    return Integer.holding(min(values.min(), -1), values.max()).bits


def fixed_point(
    gain: np.ndarray, bias: np.ndarray, centre: np.ndarray | float = 0
) -> tuple[np.ndarray, np.ndarray, int]:
    """Integers g, b and a shift with (g·x + b) >> shift = ⌊gain·x + bias⌋ for integer x.

    That is exact if the gains are integers over a power of two that fit a DSP slice's multiplier.
    Other gains are rounded to fit, and the bias makes up for that at x = centre.
    """
    shift = 0
    while (
        shift < MAX_SHIFT
        and (gain * 2.0**shift % 1).any()
        and np.abs(gain).max() * 2.0 ** (shift + 1) < 2 ** (MAX_GAIN_BITS - 1) - 1
    ):
        shift += 1
    scale = 2.0**shift
    rounded = np.rint(gain * scale)
    offset = np.floor(bias * scale + (gain * scale - rounded) * centre)
    return rounded.astype(np.int64), offset.astype(np.int64), shift


def can_tie(gain: np.ndarray, bias: np.ndarray) -> bool:
    """Whether the gains are exact with a bit to spare, and gain·x + bias is ever a whole number."""
    g, b, shift = fixed_point(gain, bias)
    exact = (g == gain * 2.0**shift).all() and np.abs(g).max() < 2 ** (MAX_GAIN_BITS - 2)
    return bool(exact and ((b == bias * 2.0**shift) & (b % np.gcd(g, 2**shift) == 0)).any())


def is_identity(gain: np.ndarray, bias: np.ndarray, shift: int) -> bool:
    return bool(shift == 0 and (gain == 1).all() and not bias.any())


@dataclass(frozen=True, kw_only=True, eq=False)
class Requant(Layer):
    """y[c] = clip((x[c]·gain[c] + bias[c]) >> shift, low, high).

    With `even`, a shift that drops only zeros was a tie, and its result is made even.
    """

    module = "irdc_requant"
    delay = 6

    gain: np.ndarray
    bias: np.ndarray
    shift: int
    low: int
    high: int
    even: bool = False

    @property
    def out_type(self) -> Integer:
        return Integer.holding(self.low, self.high)

    @cached_property
    def _bits(self) -> tuple[int, int]:
        return _signed_bits(self.gain), _signed_bits(self.bias)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        total = values[0] * self.gain + self.bias
        ties = self.even and total % 2**self.shift == 0
        return (total >> self.shift & ~np.int64(ties)).clip(self.low, self.high)

    def parameters(self) -> Parameters:
        return {
            "CHANNELS": self._distinct,
            "LANES": self.lanes,
            "IN_BITS": self.in_type.bits,
            "IN_SIGNED": self.in_type.signed,
            "GAIN_BITS": self._bits[0],
            "BIAS_BITS": self._bits[1],
            "SHIFT": self.shift,
            "EVEN": self.even,
            "OUT_BITS": self.out_type.bits,
            "LOW": self.low,
            "HIGH": self.high,
        }

    @cached_property
    def _distinct(self) -> int:
        """The channels that the memory lists: only one beat's, if all channels are alike."""
        return self.channels if np.ptp(self.gain) or np.ptp(self.bias) else self.lanes

    def memories(self) -> list[Memory]:
        return [Memory("scales", self.lanes * sum(self._bits), self._distinct // self.lanes, True)]

    def contents(self) -> dict[str, np.ndarray]:
        fields = map(to_bits, (self.gain[:, None], self.bias[:, None]), self._bits)
        pairs = np.hstack(list(fields))[: self._distinct]
        return {"scales": pairs.reshape(self._distinct // self.lanes, -1)}

    def logic(self) -> Resources:
        out_bits = self.out_type.bits
        lane_luts = out_bits + 8 + self.even * (1 + self.shift // 5)
        return Resources(
            lut=10 + clog2(self.beats) + self.lanes * lane_luts,
            ff=20 + self.lanes * (3 * out_bits + 2 * self._bits[1]),
            dsp=self.lanes,
        )
