"""Channels joined end to end."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.tensor import BIT, Shape
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Concat(Operator):
    """The channels of each input in turn. The inputs may have different types."""

    @property
    def out_shape(self) -> Shape:
        return *self.input.shape[:2], sum(tensor.channels for tensor in self.inputs)

    @property
    def out_type(self) -> Integer:
        low, high = min(x.low for x in self.inputs), max(x.high for x in self.inputs)
        return BIT if self.bipolar else Integer.holding(low, high)

    @property
    def bipolar(self) -> bool:
        return all(tensor.bipolar for tensor in self.inputs)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.concatenate(values, 2)

    def write(self, form: Form, *values: str) -> str:
        return form.node("Concat", *values, axis=3, shape=(1, *self.out_shape))
