"""Padding that is wider than a window can add by itself."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit, queue
from irdc.flow.graph import Shape
from irdc.flow.hardware.arithmetic import clog2
from irdc.flow.hardware.resources import Resources


@dataclass(frozen=True, kw_only=True, eq=False)
class Pad(Unit):
    module = "irdc_pad"
    delay = 1

    pads: tuple[int, int, int, int]  # Top, left, bottom, right.
    fill: int = 0

    @property
    def out_shape(self) -> Shape:
        (rows, columns, channels), (top, left, bottom, right) = self.shape, self.pads
        return top + rows + bottom, left + columns + right, channels

    @property
    def cycles(self) -> int:
        return self.out_shape[0] * self.out_shape[1] * self.beats

    def compute(self, *values: np.ndarray) -> np.ndarray:
        widths = self.pads[0::2], self.pads[1::2], (0, 0)
        return np.pad(values[0], widths, constant_values=self.fill)

    def _places(self) -> np.ndarray:
        """Of the input's pixels among the output's."""
        rows, columns = (self.pads[axis] + np.arange(self.shape[axis]) for axis in (0, 1))
        return (rows[:, None] * self.out_shape[1] + columns).ravel()

    def pace(self, period: int) -> Pace:
        offsets = np.arange(self.pixels) / self.pixels - self._places() * self.beats / self.cycles
        pixel = period / self.pixels
        return Pace(
            lag=period * max(offsets.max(), 0) + pixel, pause=period * np.ptp(offsets) + pixel
        )

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        times = np.full(self.cycles // self.beats, arrivals[0])
        times[self._places()] = arrivals
        return queue(times, self.beats) + self.delay

    def parameters(self) -> Parameters:
        return {
            "LANES": self.lanes,
            "BITS": self.in_type.bits,
            "BEATS": self.beats,
            "HEIGHT": self.shape[0],
            "WIDTH": self.shape[1],
            **dict(zip(("TOP", "LEFT", "BOTTOM", "RIGHT"), self.pads, strict=True)),
            "FILL": self.fill,
        }

    def logic(self) -> Resources:
        width = self.lanes * self.in_type.bits
        return Resources(lut=8 + clog2(self.cycles) + width, ff=10 + clog2(self.cycles) + 2 * width)
