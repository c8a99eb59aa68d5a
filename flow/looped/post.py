"""The post-processor's three requantisers and its table, as irdc_looped_post has them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.requant import Requant, shifted
from irdc.flow.graph.ops.threshold import Threshold
from irdc.flow.graph.tensor import signed_type
from irdc.flow.hardware.arithmetic import round_up
from irdc.flow.looped.isa import BLOCK, Fields, most

FIRST_GAIN_BITS, FIRST_BIAS_BITS = 18, 46
GAIN_BITS, SECOND_BIAS_BITS, THIRD_BIAS_BITS = 25, 47, 39
SIDE_GAIN_AT = 32
COARSE_STEP, MAX_COARSE_SHIFT = 8, 32
CONSTANT_WORDS = 32  # Of a block: four constants of eight bytes.
GATE_WORD, GATE_GAIN_SHIFT = 7, 10  # The byte of gain1 that the gate's channel factor goes into.


def _all(value: int) -> np.ndarray:
    return np.full(1, value, np.int64)


class Held(NamedTuple):
    """A register holds numbers from `low` to `high`, and a value is step·number + base."""

    low: int
    high: int
    step: int = 1
    base: int = 0


HELD_SIGNS = Held(0, 1, 2, -1)


@dataclass(frozen=True, eq=False)
class Scale:
    """y = clip((x·gain + side·side_gain + bias) >> shift, low, high). By default it only clips."""

    low: int
    high: int
    gain: np.ndarray = field(default_factory=lambda: _all(1))
    bias: np.ndarray = field(default_factory=lambda: _all(0))
    shift: int = 0
    even: bool = False
    side_gain: np.ndarray = field(default_factory=lambda: _all(0))
    signs: bool = False  # Its 0 and 1 stand for −1 and +1.

    @classmethod
    def of(cls, operator: Operator | None) -> Self | None:
        if isinstance(operator, Threshold):
            return cls(0, 1, bias=1 - operator.thresholds.astype(np.int64), signs=True)
        if isinstance(operator, Requant):
            gain, bias = operator.gain.astype(np.int64), operator.bias.astype(np.int64)
            return cls(operator.low, operator.high, gain, bias, operator.shift, operator.even)
        return None

    @classmethod
    def narrowing(cls, shift: int) -> Self:
        """Rounds half up, to a signed byte."""
        return cls(-128, 127, bias=_all(1 << shift >> 1), shift=shift)

    @property
    def held(self) -> Held:
        return HELD_SIGNS if self.signs else Held(self.low, self.high)

    def __call__(self, x: np.ndarray | int) -> np.ndarray:
        return shifted(x * self.gain + self.bias, self.shift, self.even).clip(self.low, self.high)

    def after(self, held: Held) -> Self:
        """The same function of a register's numbers, with limits that it can really reach."""
        scale = replace(self, gain=self.gain * held.step, bias=self.bias + self.gain * held.base)
        if self.signs or self.side_gain.any():
            return scale
        ends = np.array([scale(held.low), scale(held.high)])
        return replace(scale, low=int(ends.min()), high=int(ends.max()))

    def coarse(self, bias_bits: int) -> Self | None:
        """The same function with a shift of whole bytes, if the later requantisers can hold it."""
        shift = max(round_up(self.shift, COARSE_STEP), COARSE_STEP)
        gain, side_gain, bias = (
            values << shift - self.shift for values in (self.gain, self.side_gain, self.bias)
        )
        fits = (
            shift <= MAX_COARSE_SHIFT
            and max(signed_type(gain).bits, signed_type(side_gain).bits) <= GAIN_BITS
            and signed_type(bias).bits <= bias_bits
        )
        changes = {"gain": gain, "side_gain": side_gain, "bias": bias, "shift": shift}
        return replace(self, **changes) if fits else None  # type: ignore[arg-type]

    @property
    def fits_first(self) -> bool:
        return (
            self.shift <= most("limit_t", "shift")
            and signed_type(self.gain).bits <= FIRST_GAIN_BITS
            and signed_type(self.bias).bits <= FIRST_BIAS_BITS
        )

    def in_lanes(self, lanes: np.ndarray) -> Self:
        """With a gain and a bias for every lane of whole blocks, given each channel's lane."""

        def spread(values: np.ndarray) -> np.ndarray:
            result = np.zeros(round_up(int(lanes[-1]) + 1, BLOCK), np.int64)
            result[lanes] = values
            return result

        gain, bias, side_gain = map(spread, (self.gain, self.bias, self.side_gain))
        return replace(self, gain=gain, bias=bias, side_gain=side_gain)

    def picked(self, lanes: slice) -> Self:
        gain, bias, side_gain = self.gain[lanes], self.bias[lanes], self.side_gain[lanes]
        return replace(self, gain=gain, bias=bias, side_gain=side_gain)

    def limit(self, coarse: bool) -> Fields:
        shift = self.shift - COARSE_STEP * coarse
        return {"shift": shift, "even": self.even, "low": self.low, "high": self.high}


def passing(held: Held) -> Scale:
    """A later requantiser that changes nothing."""
    return Scale(held.low, held.high, _all(1 << COARSE_STEP), shift=COARSE_STEP)


UNUSED = passing(Held(0, 0))


class Post(NamedTuple):
    first: Scale
    table: np.ndarray | None  # For first.low and up.
    second: Scale
    third: Scale

    @classmethod
    def of(cls, first: Scale) -> "Post":
        return cls(first, None, passing(first.held), UNUSED)

    def in_lanes(self, lanes: np.ndarray) -> "Post":
        first, second, third = (s.in_lanes(lanes) for s in (self.first, self.second, self.third))
        return Post(first, self.table, second, third)

    def picked(self, lanes: slice) -> "Post":
        first, second, third = (s.picked(lanes) for s in (self.first, self.second, self.third))
        return Post(first, self.table, second, third)

    def constants(self) -> bytes:
        """The words that irdc_looped_constants loads: [block, constant, byte, channel]."""

        def joined(low: np.ndarray, bits: int, high: np.ndarray) -> np.ndarray:
            return high << bits | low & (1 << bits) - 1

        first, _, second, third = self
        constants = [
            joined(first.bias, FIRST_BIAS_BITS, first.gain),
            joined(second.gain, SIDE_GAIN_AT, second.side_gain),
            second.bias,
            joined(third.gain, GAIN_BITS, third.bias),
        ]
        each_byte = np.array(constants, "<i8").view(np.uint8).reshape(4, -1, BLOCK, 8)
        return each_byte.transpose(1, 0, 3, 2).tobytes()
