"""The sliding window of a convolution, with its padding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irdc.flow.dataflow.units.arithmetic import clog2, power_of_two
from irdc.flow.dataflow.units.base import Layer, Pace, Parameters, Shape, queue
from irdc.flow.dataflow.units.memory import Memory
from irdc.flow.hardware.resources import Resources

# Cycles for which the matrix unit that follows may keep a window waiting, as it changes groups.
PATIENCE = 48


@dataclass(frozen=True, kw_only=True, eq=False)
class Window(Layer):
    """Each output pixel is the input pixels under the kernel, in row order. Padding is 0."""

    module = "irdc_window"
    delay = 4

    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    pads: tuple[int, int, int, int] = (0, 0, 0, 0)  # Top, left, bottom, right.
    least: bool = False  # Pad with the least value that the type has.
    held: int = 0  # Pixels that the ring must hold.

    def reach(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis]

    def _corners(self, axis: int) -> np.ndarray:
        """Where each window starts along an axis."""
        end = self.shape[axis] + self.pads[axis + 2] - self.reach(axis)
        return np.arange(-self.pads[axis], end, self.stride[axis])

    def _last_inputs(self) -> np.ndarray:
        """The last input pixel that each window may need."""
        rows, columns = (
            np.minimum(self._corners(axis) + self.reach(axis), self.shape[axis] - 1)
            for axis in (0, 1)
        )
        return (rows[:, None] * self.shape[1] + columns).ravel()

    @property
    def out_shape(self) -> Shape:
        taps = self.kernel[0] * self.kernel[1]
        return len(self._corners(0)), len(self._corners(1)), taps * self.channels

    @property
    def cycles(self) -> int:
        rows, columns, values = self.out_shape
        return max(self.pixels * self.beats, rows * columns * values // self.lanes)

    def _taps(self, padded: np.ndarray) -> np.ndarray:
        """[rows, columns, ...] to [window rows, window columns, ..., taps down, taps across]."""
        spans = sliding_window_view(padded, (self.reach(0) + 1, self.reach(1) + 1), (0, 1))
        (down, across), (tap_down, tap_across) = self.stride, self.dilation
        return spans[::down, ::across, ..., ::tap_down, ::tap_across]

    def compute(self, *values: np.ndarray) -> np.ndarray:
        padded = np.pad(
            values[0],
            (self.pads[0::2], self.pads[1::2], (0, 0)),
            constant_values=self.in_type.low * self.least,
        )
        return self._taps(padded).transpose(0, 1, 3, 4, 2).reshape(self.out_shape)

    def pace(self, period: int) -> Pace:
        last = self._last_inputs()
        offsets = (last + 1) / self.pixels - np.arange(len(last)) / len(last)
        return Pace(lag=period * offsets.max() + PATIENCE)

    def folds(self, period: int) -> Iterator[Self]:
        corners = (self._corners(0)[:, None] * self.shape[1] + self._corners(1)).ravel()
        ends = (
            self.pace(period).lag
            + self.delay
            + period * (np.arange(len(corners)) + 1) / len(corners)
        )
        held = int((ends * self.pixels / period - corners).max()) + 2
        return Layer.folds(replace(self, held=held), period)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        stored = queue(arrivals, self.beats).reshape(self.shape[:2])
        padded = np.pad(stored, (self.pads[0::2], self.pads[1::2]), constant_values=self.beats - 1)
        # Each tap can leave only once it has arrived, and the taps after it follow one by one.
        taps = self._taps(padded).reshape(-1, self.kernel[0] * self.kernel[1])
        ends = (taps + self.beats * np.arange(taps.shape[1])[::-1]).max(1)
        return queue(ends, self.beats * taps.shape[1]) + self.delay - 1

    @property
    def _depth(self) -> int:
        return power_of_two(self.held * self.beats + 2)

    def parameters(self) -> Parameters:
        pairs = {"KERNEL": self.kernel, "STRIDE": self.stride, "DILATION": self.dilation}
        return {
            "BITS": self.lanes * self.in_type.bits,
            "BEATS": self.beats,
            "HEIGHT": self.shape[0],
            "WIDTH": self.shape[1],
            "OUT_HEIGHT": self.out_shape[0],
            "OUT_WIDTH": self.out_shape[1],
            **{
                f"{name}_{axis}": pair[i]
                for name, pair in pairs.items()
                for i, axis in enumerate("YX")
            },
            "PAD_TOP": self.pads[0],
            "PAD_LEFT": self.pads[1],
            **({"LEAST_BITS": self.in_type.bits} if self.least and self.in_type.signed else {}),
            "DEPTH": self._depth,
        }

    def memories(self) -> list[Memory]:
        return [Memory("ring", self.lanes * self.in_type.bits, self._depth)]

    def logic(self) -> Resources:
        address = clog2(self._depth)
        return Resources(lut=48 + 4 * address, ff=40 + 4 * address + self.lanes * self.in_type.bits)
