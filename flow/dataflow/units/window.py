"""The sliding window of a convolution, with its padding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit, queue
from irdc.flow.dataflow.units.mapper import Encoded, Mapper
from irdc.flow.dataflow.units.pad import Pad
from irdc.flow.graph import Shape, window
from irdc.flow.hardware.arithmetic import clog2, power_of_two
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources

# Cycles for which the matrix unit that follows may keep a window waiting, as it changes groups.
PATIENCE = 48


@dataclass(frozen=True, kw_only=True, eq=False)
class Window(Unit):
    """Each output pixel is the input pixels under the kernel, in row order."""

    module = "irdc_window"
    delay = 4

    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    pads: tuple[int, int, int, int] = (0, 0, 0, 0)  # Top, left, bottom, right.
    fill: int = 0  # The padding's value.
    held: int = 0  # Pixels that the ring must hold.

    @property
    def geometry(self) -> window.Window:
        return window.Window(self.kernel, self.stride, self.dilation, self.pads)

    def _corners(self, axis: int) -> np.ndarray:
        return np.array(self.geometry.starts(self.shape, axis))

    def _last_inputs(self) -> np.ndarray:
        """The last input pixel that each window may need."""
        rows, columns = (
            np.minimum(self._corners(axis) + self.geometry.reach(axis), self.shape[axis] - 1)
            for axis in (0, 1)
        )
        return (rows[:, None] * self.shape[1] + columns).ravel()

    @property
    def out_shape(self) -> Shape:
        return *self.geometry.size(self.shape), self.geometry.taps * self.channels

    @property
    def cycles(self) -> int:
        rows, columns, values = self.out_shape
        return max(self.pixels * self.beats, rows * columns * values // self.lanes)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.geometry.slide(values[0], self.fill).reshape(self.out_shape)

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
        return Unit.folds(replace(self, held=held), period)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        stored = queue(arrivals, self.beats).reshape(self.shape[:2])
        # Each tap can leave only once it has arrived, and the taps after it follow one by one.
        taps = self.geometry.slide(stored, self.beats - 1).reshape(-1, self.geometry.taps)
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
            **({"FILL_BITS": self.in_type.bits, "FILL": self.fill} if self.fill else {}),
            "DEPTH": self._depth,
        }

    def memories(self) -> list[Memory]:
        return [Memory("ring", self.lanes * self.in_type.bits, self._depth)]

    def logic(self) -> Resources:
        address = clog2(self._depth)
        return Resources(lut=48 + 4 * address, ff=40 + 4 * address + self.lanes * self.in_type.bits)


def slide(mapper: Mapper, x: Encoded, geometry: window.Window, fill: int = 0) -> Encoded:
    """Add the units, if any are needed, that make each window of `x` one pixel."""
    counts = geometry.size(x.shape)
    if any(
        geometry.pads[axis] > geometry.reach(axis)
        or (counts[axis] - 1) * geometry.stride[axis] >= x.shape[axis]
        for axis in (0, 1)
    ):
        x = mapper.add(Pad, x, pads=tuple(max(pad, 0) for pad in geometry.pads), fill=fill).like(x)
        geometry = geometry._replace(
            pads=(0, 0, min(geometry.pads[2], 0), min(geometry.pads[3], 0))
        )
    if geometry.taps == 1 and counts == x.shape[:2] and not any(geometry.pads):
        return x
    return mapper.add(Window, x, fill=fill, **geometry._asdict()).like(x)
