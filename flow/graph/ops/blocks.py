"""Blocks of pixels to channels, and back. Channels are in the order (row, column, channel)."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Movement
from irdc.flow.graph.tensor import Shape
from irdc.flow.graph.window import Pair, Window


def spread_shape(shape: tuple[int, ...], block: Pair) -> Shape:
    return shape[0] * block[0], shape[1] * block[1], shape[2] // (block[0] * block[1])


def spread(frame: np.ndarray, block: Pair) -> np.ndarray:
    rows = np.stack(np.split(frame, block[0], axis=2), axis=1)
    return rows.reshape(spread_shape(frame.shape, block))


@dataclass(frozen=True, kw_only=True, eq=False)
class SpaceToDepth(Movement):
    """Each block of pixels becomes one pixel. The blocks must divide the map."""

    block: Pair

    @property
    def window(self) -> Window:
        return Window(self.block, self.block)

    @property
    def out_shape(self) -> Shape:
        return *self.window.size(self.input.shape), self.window.taps * self.input.channels

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.window.slide(values[0]).reshape(self.out_shape)

    def write(self, form: Form, *values: str) -> str:
        return form.slide(values[0], self.window, 0)


@dataclass(frozen=True, kw_only=True, eq=False)
class DepthToSpace(Movement):
    """Each pixel becomes a block of pixels."""

    block: Pair

    @property
    def out_shape(self) -> Shape:
        return spread_shape(self.input.shape, self.block)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return spread(values[0], self.block)

    def write(self, form: Form, *values: str) -> str:
        blocks = form.reshape(values[0], *self.input.shape[:2], *self.block, self.out_shape[2])
        return form.reshape(form.transpose(blocks, 0, 2, 1, 3, 4), 1, *self.out_shape)
