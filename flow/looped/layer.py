"""What the engine does in one pass over a feature map."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from irdc.flow.graph.operator import Operator
from irdc.flow.graph.window import Pair, Window
from irdc.flow.looped.isa import BLOCK
from irdc.flow.looped.maps import Buffer, Map, View
from irdc.flow.looped.post import Post
from irdc.flow.target import DoesNotFit

POINT = Window((1, 1))


def refuse(operator: Operator, why: str) -> DoesNotFit:
    return DoesNotFit(f"cannot run {operator.origin or operator.name}: {why}")


class Gate(NamedTuple):
    """What the dynamic scale factor needs beside its table."""

    spatial_kernel: np.ndarray
    spatial_shift: int
    factors: View  # Each image's channel factors, as signed bytes.
    narrow: bool


class Destination(NamedTuple):
    view: View
    zero: int  # What makes a result its code.


@dataclass(frozen=True, kw_only=True, eq=False)
class Layer:
    """A convolution, the post-processor, a max pool, and one or two maps to write.

    `weights` is [lanes, rows, columns, channels], or [lanes, rows, columns, 1] if `depthwise`.
    Lanes are whole blocks, in `post` as well. With no source, the sums are the tallies.
    """

    operators: tuple[Operator, ...]  # What it does all or part of, for the report.
    source: Map
    weights: np.ndarray
    depthwise: bool
    window: Window = POINT
    pad_value: int | None = None  # None pads with each channel's least value.
    pool: Window = POINT
    post: Post
    side: Map = ()
    own_side: bool = False  # The side operand is the window's first tap.
    gate: Gate | None = None
    shape: tuple[int, int, int]  # Images, rows and columns of the results.
    second: Destination | None = None  # Of the second requantiser,
    third: Destination | None = None  # and of the third.
    tally: bool = False  # Add up each channel of `second`'s codes.
    coarse: bool = False  # Take the tallies without their lowest bits.

    @property
    def blocks(self) -> int:
        return len(self.weights) // BLOCK

    @property
    def buffers(self) -> list[Buffer]:
        views = [*self.source, *self.side, *(d.view for d in (self.second, self.third) if d)]
        views += [self.gate.factors] if self.gate else []
        return [half.buffer for view in views for half in view.halves()]

    @cached_property
    def phases(self) -> tuple[Pair, ...]:
        """The places in the pool's window. With `own_side`, the two taps are each and the next."""
        rows, columns = self.pool.kernel
        return tuple(product(range(rows), range(columns)))[:: 1 + self.own_side]

    def offset(self, phase: Pair, tap: int) -> Pair:
        """Of a tap's pixel, from the result's place times the stride."""
        window, pool, places = self.window, self.pool, divmod(tap, self.window.kernel[1])
        if self.own_side:
            index = min(phase[0] * pool.kernel[1] + phase[1] + tap, pool.taps - 1)
            phase, places = divmod(index, pool.kernel[1]), (0, 0)
        down, across = (
            (phase[axis] * pool.dilation[axis] - pool.pads[axis]) * window.stride[axis]
            + places[axis] * window.dilation[axis]
            - window.pads[axis]
            for axis in (0, 1)
        )
        return down, across

    @cached_property
    def used(self) -> np.ndarray:
        """[block, tap, channel]: whether any of the block's weights there is not zero."""
        return np.any(self.weights.reshape(self.blocks, BLOCK, self.window.taps, -1), axis=1)

    @cached_property
    def odd(self) -> bool:
        """Whether its weights can be planes of ±1. Those multiply even lanes that hold nothing."""
        whole = not any(view.channels % BLOCK for view in self.source)
        real = self.weights[self.weights.any((1, 2, 3))]
        return whole and real.size > 0 and bool((real & 1).all())

    @cached_property
    def weight_bits(self) -> int:
        low, high = int(self.weights.min()), int(self.weights.max())
        return max(-low, high).bit_length() if self.odd else max(~low, high, 0).bit_length() + 1

    def pad_code(self, view: View) -> int:
        return 0 if self.pad_value is None else view.coding.code(self.pad_value) or 0

    @cached_property
    def activation_bits(self) -> int:
        tops = (max(view.coding.top, self.pad_code(view)) for view in self.source)
        return max([1, *tops]).bit_length()
