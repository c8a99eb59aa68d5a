"""Nearest-neighbour upsampling."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Movement
from irdc.flow.graph.tensor import Shape
from irdc.flow.graph.window import Pair


def repeat(frame: np.ndarray, factor: Pair) -> np.ndarray:
    return frame.repeat(factor[0], 0).repeat(factor[1], 1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Upsample(Movement):
    """y[row, column] = x[row // factor[0], column // factor[1]]."""

    factor: Pair

    @property
    def out_shape(self) -> Shape:
        rows, columns, channels = self.input.shape
        return rows * self.factor[0], columns * self.factor[1], channels

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return repeat(values[0], self.factor)

    def write(self, form: Form, *values: str) -> str:
        rows, columns = (np.arange(self.out_shape[axis]) // self.factor[axis] for axis in (0, 1))
        return form.gather(form.gather(values[0], rows, axis=1), columns, axis=2)
