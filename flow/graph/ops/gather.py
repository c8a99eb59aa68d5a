"""Channels picked out: a slice, a split, a shuffle or a repeat."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Movement
from irdc.flow.graph.tensor import Shape


@dataclass(frozen=True, kw_only=True, eq=False)
class Gather(Movement):
    """y[c] = x[indices[c]]."""

    indices: np.ndarray

    @property
    def out_shape(self) -> Shape:
        return *self.input.shape[:2], len(self.indices)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return values[0][..., self.indices]

    def write(self, form: Form, *values: str) -> str:
        return form.gather(values[0], self.indices, axis=3)
