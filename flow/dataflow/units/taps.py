"""Units that reduce a window's taps, channel by channel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit
from irdc.flow.graph import BIT, Shape
from irdc.flow.graph.ops.pool import ABS_MAX, MAX, RULES, SUM, reduce
from irdc.flow.hardware.arithmetic import ceil_div, clog2, divisors
from irdc.flow.hardware.memory import Memory, line, to_bits
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer

COMBINE_LUTS = {SUM: 1, MAX: 1.75, ABS_MAX: 2.75}  # For each bit of an irdc_combine.


def tap_lanes(tap: int, channels: int) -> tuple[int, ...]:
    """The beats that suit a pixel made of taps: part of a tap, or several whole ones."""
    return divisors(tap) + tuple(tap * count for count in divisors(channels // tap)[1:])


def reduce_logic(rule: str, lanes: int, bits: int, stride: int, beat_taps: int = 1) -> Resources:
    """Of an irdc_reduce, but for its counters. `stride` is 0 if one beat completes a result."""
    width, each = lanes * bits, COMBINE_LUTS[rule] if bits > 1 else 0.5
    nodes = sum(ceil_div(beat_taps, 2 << level) for level in range(clog2(beat_taps)))
    return Resources(
        lut=width * (1 + each * (beat_taps - (not stride))), ff=width * (3 + nodes + (stride > 1))
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Taps(Unit):
    """Each `span` input pixels are `taps` runs of one output pixel's channels.

    An input beat is part of a tap, or several whole ones.
    """

    rule = SUM

    taps: int
    span: int = 1

    @property
    def out_shape(self) -> Shape:
        return self.shape[0], self.shape[1] // self.span, self.span * self.channels // self.taps

    @property
    def out_lanes(self) -> int:
        return min(self.lanes, self.out_shape[2])

    @property
    def _tap_beats(self) -> int:
        return self.out_shape[2] // self.out_lanes

    @property
    def _beat_taps(self) -> int:
        return self.lanes // self.out_lanes

    @property
    def delay(self) -> int:
        return clog2(self._beat_taps) + 2

    def _split(self, frame: np.ndarray) -> np.ndarray:
        return frame.reshape(*self.out_shape[:2], self.taps, -1)

    def lane_choices(self) -> tuple[int, ...]:
        return tap_lanes(self.out_shape[2], self.channels)

    def pace(self, period: int) -> Pace:
        # A pixel's results all leave during its last tap.
        pixel = self.span * period / self.pixels
        return Pace(lag=pixel, early=pixel)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        return super().finish(arrivals)[self.span - 1 :: self.span]

    def parameters(self) -> Parameters:
        return {"LANES": self.out_lanes, "BEAT_TAPS": self._beat_taps}

    def memories(self) -> list[Memory]:
        return line("held", self.out_lanes * self.out_type.bits, self._tap_beats - 1)

    def logic(self) -> Resources:
        stride = self._tap_beats * (self._beat_taps < self.taps)
        data = reduce_logic(self.rule, self.out_lanes, self.out_type.bits, stride, self._beat_taps)
        return data + Resources(lut=12 + 2 * clog2(self.beats), ff=30)


@dataclass(frozen=True, kw_only=True, eq=False)
class TapMax(Taps):
    """With the window before it, a max or abs-max pool whose windows may overlap."""

    module = "irdc_reduce"

    rule: str = MAX

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return reduce(self._split(values[0]), self.rule, (2,))

    def parameters(self) -> Parameters:
        return {
            "RULE": RULES.index(self.rule),
            **super().parameters(),
            "BITS": self.in_type.bits,
            "SIGNED": self.in_type.signed,
            "STRIDE": self._tap_beats,
            "LENGTH": self.taps,
            "SIZE": self.taps,
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Depthwise(Taps):
    """y[c] = Σ x[t, c]·weights[t, c]. `sum_type` is signed."""

    module = "irdc_depthwise"

    weights: np.ndarray
    sum_type: Integer

    @property
    def out_type(self) -> Integer:
        return self.sum_type

    @property
    def delay(self) -> int:
        return super().delay + (3 if self.in_type == BIT else 5)

    @cached_property
    def _weight_bits(self) -> int:
        return Integer.holding(min(self.weights.min(), -2), self.weights.max()).bits

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (self._split(values[0]) * self.weights).sum(2)

    def parameters(self) -> Parameters:
        return {
            "TAPS": self.taps,
            "BEATS": self._tap_beats,
            **super().parameters(),
            "IN_BITS": self.in_type.bits,
            "IN_SIGNED": self.in_type.signed,
            "WEIGHT_BITS": self._weight_bits,
            "OUT_BITS": self.sum_type.bits,
        }

    def memories(self) -> list[Memory]:
        weights = Memory("weights", self.lanes * self._weight_bits, self.beats, read_only=True)
        return [weights, *super().memories()]

    def contents(self) -> dict[str, np.ndarray]:
        return {"weights": to_bits(self.weights.reshape(self.beats, self.lanes), self._weight_bits)}

    def logic(self) -> Resources:
        weights = self.lanes * self._weight_bits
        if self.in_type == BIT:
            own = Resources(lut=self.lanes, ff=2 * (self.lanes + weights))
        else:
            own = Resources(ff=self.lanes * self.in_type.bits + weights, dsp=self.lanes)
        return super().logic() + own + Resources(lut=clog2(self.beats))


@dataclass(frozen=True, kw_only=True, eq=False)
class ShiftSum(Taps):
    """y[c] = Σ x[t, c] << shifts[t]: the sum of bit planes, or with no shifts, of a window."""

    module = "irdc_shift_sum"

    shifts: tuple[int, ...]

    @property
    def out_type(self) -> Integer:
        worth = sum(2**shift for shift in self.shifts)
        return Integer.holding(worth * self.in_type.low, worth * self.in_type.high)

    @property
    def delay(self) -> int:
        return super().delay + 3

    @property
    def _shift_bits(self) -> int:
        return max(self.shifts).bit_length() or 1

    @property
    def _shifts(self) -> Memory:
        width = self._beat_taps * self._shift_bits
        return Memory("shifts", width, self.span * self.beats, read_only=True)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (self._split(values[0]) << np.c_[list(self.shifts)]).sum(2)

    def parameters(self) -> Parameters:
        return {
            "TAPS": self.taps,
            "BEATS": self._tap_beats,
            **super().parameters(),
            "IN_BITS": self.in_type.bits,
            "SIGNED": self.in_type.signed,
            "SHIFT_BITS": self._shift_bits,
            "OUT_BITS": self.out_type.bits,
        }

    def memories(self) -> list[Memory]:
        return [self._shifts, *super().memories()]

    def contents(self) -> dict[str, np.ndarray]:
        words = np.repeat(self.shifts, self._tap_beats).reshape(-1, self._beat_taps)
        return {"shifts": to_bits(words, self._shift_bits)}

    def logic(self) -> Resources:
        width = self.lanes * self.out_type.bits
        shifter = width * self._shift_bits / 2 * any(self.shifts)
        return super().logic() + Resources(
            lut=shifter, ff=width + 2 * self.lanes * self.in_type.bits
        )
