"""The sliding window of a convolution, with its padding."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit, queue
from irdc.flow.dataflow.units.mapper import Encoded, Mapper
from irdc.flow.dataflow.units.pad import Pad
from irdc.flow.graph import Shape, window
from irdc.flow.hardware.arithmetic import clog2, divisors, power_of_two
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources

# Cycles for which the matrix unit that follows may keep a window waiting, as it changes groups.
PATIENCE = 48


@dataclass(frozen=True, kw_only=True, eq=False)
class Window(Unit):
    """Each output pixel is the input pixels under the kernel, in row order."""

    module = "irdc_window"

    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    pads: tuple[int, int, int, int] = (0, 0, 0, 0)  # Top, left, bottom, right.
    fill: int = 0  # The padding's value.
    abreast: int = 1  # Pixels in an input beat. `shape` counts them as one.
    beat_taps: int = 1  # Kernel positions in an output beat.
    held: int = 0  # Pixels that the ring must hold.

    @property
    def geometry(self) -> window.Window:
        return window.Window(self.kernel, self.stride, self.dilation, self.pads)

    @property
    def _map(self) -> Shape:
        """What the kernel slides over."""
        return self.shape[0], self.shape[1] * self.abreast, self.channels // self.abreast

    @property
    def out_shape(self) -> Shape:
        return *self.geometry.size(self._map), self.geometry.taps * self._map[2]

    @property
    def out_lanes(self) -> int:
        return self.lanes // self.abreast * self.beat_taps

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.geometry.slide(values[0].reshape(self._map), self.fill).reshape(self.out_shape)

    # Time

    def _in_raster(self, rows: range, columns: range) -> np.ndarray:
        return np.add.outer(np.array(rows) * self._map[1], columns).ravel()

    @property
    def _corners(self) -> np.ndarray:
        """Where each window starts, in pixels from the frame's first."""
        return self._in_raster(*(self.geometry.starts(self._map, axis) for axis in (0, 1)))

    @property
    def _offsets(self) -> np.ndarray:
        """Of each tap from its window's corner."""
        reach = self.geometry.reach
        return self._in_raster(*(range(0, reach(axis) + 1, self.dilation[axis]) for axis in (0, 1)))

    def _awaited(self, places: np.ndarray) -> np.ndarray:
        """The pixel of `shape` that must have come before the ring is read up to each place."""
        return (places // self.abreast).clip(0, self.pixels - 1)

    @property
    def cycles(self) -> int:
        return max(self.pixels * self.beats, math.prod(self.out_shape) // self.out_lanes)

    @property
    def delay(self) -> int:
        return 5 + self._pause

    def pace(self, period: int) -> Pace:
        last = self._awaited(self._corners + self._offsets[-1])
        offsets = (last + 1) / self.pixels - np.arange(len(last)) / len(last)
        return Pace(lag=period * offsets.max() + PATIENCE)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        # A beat can leave once its last tap has come, and the beats after it follow one by one.
        last_taps = self._offsets[self.beat_taps - 1 :: self.beat_taps]
        stored = queue(arrivals, self.beats)[self._awaited(self._corners[:, None] + last_taps)]
        inside = self.geometry.slide(np.ones(self._map[:2], bool), False)
        waits = np.where(inside.reshape(*stored.shape, -1).any(2), stored, self.beats - 1)
        ends = (waits + self.beats * np.arange(len(last_taps))[::-1]).max(1)
        return queue(ends, self.beats * len(last_taps)) + self.delay - 1

    # Folding

    def widths(self) -> Iterator[Self]:
        """From the narrowest beat out: part of a tap, part of the kernel's row, and whole rows."""
        if self.abreast == 1:
            for lanes in divisors(self.channels)[:-1]:
                yield replace(self, lanes=lanes, beat_taps=1)
        down, across = self.kernel
        for taps in *divisors(across), *(rows * across for rows in divisors(down)[1:]):
            yield replace(self, lanes=self.channels, beat_taps=taps)

    def folds(self, period: int) -> Iterator[Self]:
        if folded := next((each for each in self.widths() if each.cycles <= period), None):
            corners = self._corners
            reading = period * (np.arange(len(corners)) + 1) / len(corners)
            ends = self.pace(period).lag + self.delay + reading
            held = (ends * self.pixels * self.abreast / period - corners).max()
            yield replace(folded, held=int(max(held, self._offsets[-1])) + 2 * self.abreast)

    # Hardware

    @property
    def _beat_shape(self) -> tuple[int, int]:
        """The taps in an output beat, down and across."""
        across = min(self.beat_taps, self.kernel[1])
        return self.beat_taps // across, across

    @property
    def _banks(self) -> int:
        return power_of_two(max((self._beat_shape[1] - 1) * self.dilation[1] + 1, self.abreast))

    @property
    def _pause(self) -> bool:
        """Whether a register lies between the banks and the choice among them."""
        return bool(self.block) and self._banks > 1

    @property
    def _depth(self) -> int:
        return power_of_two(max(self.held * self.beats + 2 * self.abreast, 2 * self._banks))

    @property
    def _word_bits(self) -> int:
        return self.lanes // self.abreast * self.in_type.bits

    def parameters(self) -> Parameters:
        pairs = {
            "TAPS": self._beat_shape,
            "KERNEL": self.kernel,
            "STRIDE": self.stride,
            "DILATION": self.dilation,
        }
        return {
            "BITS": self._word_bits,
            "BEATS": self.beats,
            "PIXELS": self.abreast,
            "HEIGHT": self._map[0],
            "WIDTH": self._map[1],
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
        copies = self._beat_shape[0] * self._banks
        return [Memory("ring", self._word_bits, self._depth // self._banks, copies=copies)]

    def logic(self) -> Resources:
        address, beat = clog2(self._depth), self.beat_taps * self._word_bits
        banks = self._beat_shape[0] * self._banks
        choice = max(clog2(self._banks) / 2, self._banks > 1)  # LUTs for each bit of a beat
        return Resources(
            lut=48 + 6 * address + (banks - 1) * address / 2 + choice * beat,
            ff=37
            + 6 * address
            + (banks - 1) * address
            + beat
            + self._pause * banks * self._word_bits,
        )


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
