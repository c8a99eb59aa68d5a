"""Any function of one value."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Operator
from irdc.model.integer.types import Integer

MAX_IN_BITS = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Lookup(Operator):
    """y = table[x − the least x]. The table covers the input's type, and serves every channel."""

    table: np.ndarray

    @property
    def out_type(self) -> Integer:
        return Integer.holding(int(self.table.min()), int(self.table.max()))

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.table[values[0] - self.input.low].astype(np.int64)

    def write(self, form: Form, *values: str) -> str:
        offset = form.node("Sub", values[0], form.constant(self.input.low))
        index = form.node("Cast", offset, to=TensorProto.INT64, element=TensorProto.INT64)
        return form.node("Gather", form.constant(self.table), index, shape=form.shape(index))
