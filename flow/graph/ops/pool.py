"""Pooling. An average is a sum, and the requantiser after it divides."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.tensor import Shape
from irdc.flow.graph.window import Window
from irdc.model.integer.types import Integer

MAX, ABS_MAX, SUM = RULES = "max", "abs-max", "sum"  # In the order of irdc_reduce's RULE.


def reduce(taps: np.ndarray, rule: str, axes: tuple[int, ...]) -> np.ndarray:
    if rule == SUM:
        return taps.sum(axes)
    highest = taps.max(axes)
    if rule == MAX:
        return highest
    lowest = taps.min(axes)
    return np.where(highest >= -lowest, highest, lowest)


def pool(frame: np.ndarray, window: Window, rule: str) -> np.ndarray:
    return reduce(window.slide(frame, frame.min() if rule == MAX else 0), rule, (2, 3))


@dataclass(frozen=True, kw_only=True, eq=False)
class Pool(Operator):
    """Each window's greatest value, its value of greatest magnitude, or its sum.

    Padding never counts, so every window must hold a pixel. Of two values of the same magnitude,
    abs-max takes the positive one.
    """

    rule: str
    window: Window

    @property
    def out_shape(self) -> Shape:
        return *self.window.size(self.input.shape), self.input.channels

    @property
    def out_type(self) -> Integer:
        if self.rule != SUM:
            return self.input.type
        taps = self.window.taps
        return Integer.holding(taps * self.input.low, taps * self.input.high)

    @property
    def bipolar(self) -> bool:
        return self.input.bipolar and self.rule != SUM

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return pool(values[0], self.window, self.rule)

    def write(self, form: Form, *values: str) -> str:
        rows, columns, channels = self.out_shape
        pixels = form.slide(values[0], self.window, self.input.low if self.rule == MAX else 0)
        taps = form.reshape(pixels, 1, rows, columns, self.window.taps, channels)
        result: dict = {"shape": (1, *self.out_shape), "keepdims": 0}
        if self.rule == SUM:
            return form.node("ReduceSum", taps, form.indices([3]), **result)
        highest = form.node("ReduceMax", taps, axes=[3], **result)
        if self.rule == MAX:
            return highest
        lowest = form.node("ReduceMin", taps, axes=[3], **result)
        deeper = form.node("Less", highest, form.node("Neg", lowest), element=TensorProto.BOOL)
        return form.node("Where", deeper, lowest, highest)
