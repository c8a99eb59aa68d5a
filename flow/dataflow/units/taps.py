"""Layers that reduce a window's taps, channel by channel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irdc.flow.dataflow.units.arithmetic import BIT, clog2, divisors
from irdc.flow.dataflow.units.base import Layer, Pace, Parameters, Shape
from irdc.flow.dataflow.units.memory import Memory, line, to_bits
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Taps(Layer):
    """An input pixel is `taps` runs of the output's channels."""

    taps: int

    @property
    def out_shape(self) -> Shape:
        return *self.shape[:2], self.channels // self.taps

    def _split(self, frame: np.ndarray) -> np.ndarray:
        return frame.reshape(*self.shape[:2], self.taps, -1)

    def lane_choices(self) -> tuple[int, ...]:
        return divisors(self.out_shape[2])

    def pace(self, period: int) -> Pace:
        # A pixel's results all leave during its last tap.
        pixel = period / self.pixels
        return Pace(lag=pixel, early=pixel)

    def memories(self) -> list[Memory]:
        return line("held", self.lanes * self.out_type.bits, self.beats // self.taps)

    def logic(self) -> Resources:
        width = self.lanes * self.out_type.bits
        return Resources(lut=12 + 2 * clog2(self.beats) + 2.5 * width, ff=30 + 4 * width)


@dataclass(frozen=True, kw_only=True, eq=False)
class TapMax(Taps):
    """With the window before it, a max pool whose windows may overlap."""

    module = "irdc_reduce"
    delay = 2

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self._split(values[0]).max(2)

    def parameters(self) -> Parameters:
        return {
            "LANES": self.lanes,
            "BITS": self.in_type.bits,
            "SIGNED": self.in_type.signed,
            "STRIDE": self.beats // self.taps,
            "LENGTH": self.taps,
            "SIZE": self.taps,
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Depthwise(Taps):
    """y[c] = Σ x[t, c]·weights[t, c]. `sum_type` is signed."""

    module = "irdc_depthwise"
    delay = 5

    weights: np.ndarray
    sum_type: Integer

    @property
    def out_type(self) -> Integer:
        return self.sum_type

    @cached_property
    def _weight_bits(self) -> int:
        return Integer.holding(min(self.weights.min(), -2), self.weights.max()).bits

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (self._split(values[0]) * self.weights).sum(2)

    def parameters(self) -> Parameters:
        return {
            "TAPS": self.taps,
            "BEATS": self.beats // self.taps,
            "LANES": self.lanes,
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
        bits = self.in_type.bits + self._weight_bits
        return super().logic() + Resources(
            lut=clog2(self.beats), ff=2 * self.lanes * bits, dsp=self.lanes * (self.in_type != BIT)
        )
