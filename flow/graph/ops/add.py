"""Where a shortcut joins."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Operator
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Add(Operator):
    """y = clip(a + b, low, high), for two inputs of one shape."""

    low: int
    high: int

    @property
    def out_type(self) -> Integer:
        return Integer.holding(self.low, self.high)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (values[0] + values[1]).clip(self.low, self.high)

    def write(self, form: Form, *values: str) -> str:
        return form.clip(form.node("Add", *values), self.low, self.high)
