"""The sign activation."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.graph.form import QONNX, Form
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.tensor import BIT
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Threshold(Operator):
    """y[c] = +1 if x[c] ≥ thresholds[c], else −1. They lie from x's least to its greatest + 1."""

    thresholds: np.ndarray

    @property
    def out_type(self) -> Integer:
        return BIT

    @property
    def bipolar(self) -> bool:
        return True

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.where(values[0] >= self.thresholds, 1, -1)

    def write(self, form: Form, *values: str) -> str:
        return form.node(
            "MultiThreshold",
            values[0],
            form.reshape(form.constant(self.thresholds), self.input.channels, 1),
            domain=QONNX,
            data_layout="NHWC",
            out_dtype="BIPOLAR",
            out_scale=2.0,
            out_bias=-1.0,
        )
