"""Where two branches join."""

from dataclasses import dataclass, field

import numpy as np

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.requant import is_identity, shifted, write_shifted
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class Add(Operator):
    """y[c] = clip((a[c]·gain[0, c] + b[c]·gain[1, c] + bias[c]) >> shift, low, high).

    The inputs have one shape. By default y = clip(a + b, low, high); gains are for branches that
    have scales of their own. Their limits and the rounding are those of `Requant`.
    """

    low: int
    high: int
    gain: np.ndarray = field(default_factory=lambda: np.ones((2, 1), np.int64))
    bias: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    shift: int = 0
    even: bool = False

    @property
    def plain(self) -> bool:
        """Whether it only adds and clips."""
        return is_identity(self.gain, self.bias, self.shift)

    @property
    def out_type(self) -> Integer:
        return Integer.holding(self.low, self.high)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        total = values[0] * self.gain[0] + values[1] * self.gain[1] + self.bias
        return shifted(total, self.shift, self.even).clip(self.low, self.high)

    def write(self, form: Form, *values: str) -> str:
        if self.plain:
            return form.clip(form.node("Add", *values), self.low, self.high)
        gain = form.constant(self.gain)
        a, b = (form.node("Mul", x, form.gather(gain, [k], axis=0)) for k, x in enumerate(values))
        total = form.node("Add", form.node("Add", a, b), form.constant(self.bias))
        return form.clip(write_shifted(form, total, self.shift, self.even), self.low, self.high)
