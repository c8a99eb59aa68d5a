"""Pooling."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.arithmetic import ceil_div, clog2
from irdc.flow.dataflow.units.base import Layer, Pace, Parameters, Shape, queue
from irdc.flow.dataflow.units.memory import Memory, line
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer

# What a window comes to, in the order of irdc_reduce's RULE.
MAX, ABS_MAX, SUM = RULES = "max", "abs-max", "sum"
_REDUCTIONS = {MAX: np.maximum, SUM: np.add}


@dataclass(frozen=True, kw_only=True, eq=False)
class Pool(Layer):
    """Windows of `size` that do not overlap. With `ceil`, those that an edge cuts short count."""

    module = "irdc_pool"
    delay = 4

    size: tuple[int, int]
    ceil: bool
    rule: str = MAX

    @property
    def out_type(self) -> Integer:
        terms = self.size[0] * self.size[1] if self.rule == SUM else 1
        return Integer.holding(terms * self.in_type.low, terms * self.in_type.high)

    @property
    def out_shape(self) -> Shape:
        rows, columns = (
            ceil_div(length, size) if self.ceil else length // size
            for length, size in zip(self.shape, self.size, strict=False)
        )
        return rows, columns, self.channels

    def _reduce(self, frame: np.ndarray, rule: str) -> np.ndarray:
        for axis, (count, size) in enumerate(zip(self.out_shape, self.size, strict=False)):
            used = frame.take(range(min(count * size, frame.shape[axis])), axis)
            frame = _REDUCTIONS[rule].reduceat(used, np.arange(count) * size, axis)
        return frame

    def compute(self, *values: np.ndarray) -> np.ndarray:
        if self.rule != ABS_MAX:
            return self._reduce(values[0], self.rule)
        highest, deepest = self._reduce(values[0], MAX), self._reduce(-values[0], MAX)
        return np.where(highest >= deepest, highest, -deepest)

    def _last_inputs(self) -> np.ndarray:
        """The input pixel that completes each window."""
        rows, columns = (
            np.minimum((np.arange(count) + 1) * size, length) - 1
            for count, size, length in zip(self.out_shape, self.size, self.shape, strict=False)
        )
        return (rows[:, None] * self.shape[1] + columns).ravel()

    def pace(self, period: int) -> Pace:
        last = self._last_inputs()
        offsets = period * (last / self.pixels - np.arange(len(last)) / len(last))
        return Pace(lag=offsets.max(), early=np.ptp(offsets) + period / len(last))

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        return queue(arrivals, self.beats)[self._last_inputs()] + self.delay

    def parameters(self) -> Parameters:
        return {
            "RULE": RULES.index(self.rule),
            "HEIGHT": self.shape[0],
            "WIDTH": self.shape[1],
            "BEATS": self.beats,
            "LANES": self.lanes,
            "BITS": self.in_type.bits,
            "SIGNED": self.in_type.signed,
            "SIZE_Y": self.size[0],
            "SIZE_X": self.size[1],
            "CEIL": self.ceil,
            "OUT_BITS": self.out_type.bits,
        }

    def memories(self) -> list[Memory]:
        width = self.lanes * self.out_type.bits
        return line("pixel", width, self.beats) + line("row", width, self.beats * self.out_shape[1])

    def logic(self) -> Resources:
        width = self.lanes * self.out_type.bits
        each = 7 if self.rule == ABS_MAX else 5
        return Resources(lut=15 + 2 * clog2(self.cycles) + each * width, ff=60 + 8 * width)
