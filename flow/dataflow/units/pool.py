"""Pooling."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit, queue
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.dataflow.units.taps import ShiftSum, TapMax, reduce_logic
from irdc.flow.dataflow.units.window import slide
from irdc.flow.graph import Shape
from irdc.flow.graph.ops import pool
from irdc.flow.graph.ops.pool import ABS_MAX, MAX, RULES, SUM
from irdc.flow.graph.window import Window
from irdc.flow.hardware.arithmetic import ceil_div, clog2
from irdc.flow.hardware.memory import Memory, line
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer

SMALL_WINDOW = 9  # Taps


@dataclass(frozen=True, kw_only=True, eq=False)
class Pool(Unit):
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

    def compute(self, *values: np.ndarray) -> np.ndarray:
        bottom, right = (size - 1 if self.ceil else 0 for size in self.size)
        window = Window(self.size, self.size, pads=(0, 0, bottom, right))
        return pool.pool(values[0], window, self.rule)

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
        row = self.beats * self.out_shape[1]
        return line("pixel", width, self.beats - 1) + line("row", width, row - 1)

    def logic(self) -> Resources:
        along, down = (
            reduce_logic(self.rule, self.lanes, self.out_type.bits, stride)
            for stride in (self.beats, self.beats * self.out_shape[1])
        )
        return along + down + Resources(lut=15 + 2 * clog2(self.cycles), ff=60)


def _tiling(window: Window, shape: Shape) -> bool | None:
    """`ceil` for a pool whose windows meet edge to edge from the corner, and None for any other."""
    if any(window.pads[:2]) or window.dilation != (1, 1):
        return None
    counts = window.size(shape)
    axes = list(zip(counts, shape, window.kernel, window.stride, strict=False))
    if any(count > 1 and size != stride for count, _, size, stride in axes) or min(window.pads) < 0:
        return None
    if all(count == ceil_div(length, size) for count, length, size, _ in axes):
        return True
    return False if all(count == length // size for count, length, size, _ in axes) else None


def _passes(window: Window) -> list[Window]:
    """A large window goes along the rows and then down the columns, which reads far less."""
    if window.taps <= SMALL_WINDOW:
        return [window]
    (down, across), stride, dilation, (top, left, bottom, right) = window
    return [
        Window((1, across), (1, stride[1]), (1, dilation[1]), (0, left, 0, right)),
        Window((down, 1), (stride[0], 1), (dilation[0], 1), (top, 0, bottom, 0)),
    ]


@map_operator.register
def _(operator: pool.Pool, mapper: Mapper) -> Encoded:
    rule, tensor = operator.rule, operator.input
    if rule == ABS_MAX and (tensor.bipolar or not tensor.type.signed):
        rule = MAX
    x = given = mapper.encoded(tensor) if rule == MAX else mapper.decoded(tensor)
    if (ceil := _tiling(operator.window, tensor.shape)) is not None:
        return mapper.add(Pool, x, size=operator.window.kernel, ceil=ceil, rule=rule).like(given)
    for window in _passes(operator.window):
        x = slide(mapper, x, window, x.type.low if rule == MAX else 0)
        if window.taps > 1 and rule == SUM:
            x = mapper.add(ShiftSum, x, taps=window.taps, shifts=(0,) * window.taps)
        elif window.taps > 1:
            x = mapper.add(TapMax, x, taps=window.taps, rule=rule)
    return x.like(given)
