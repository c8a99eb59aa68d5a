"""IR-DC's dynamic scale factor."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.requant import write_shifted
from irdc.model.integer.types import Integer

BYTE = Integer(8, True)


@dataclass(frozen=True, kw_only=True, eq=False)
class Gate:
    """y = u·sigmoid[channel factor · spatial factor], on signed bytes.

    The channel factor is `channel_kernel` slid along the channels' means, and the spatial factor is
    `spatial_kernel` times each pixel. Every step is narrowed to a signed byte: divided by a power
    of two, rounded half up, and saturated. A negative index counts from the end of `sigmoid`.
    """

    channel_kernel: tuple[int, int, int]
    spatial_kernel: np.ndarray
    sigmoid: np.ndarray
    mean_shift: int
    channel_shift: int
    spatial_shift: int
    gate_shift: int

    @property
    def out_type(self) -> Integer:
        return Integer(16, True)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        def narrow(total: np.ndarray, shift: int) -> np.ndarray:
            return ((total + (1 << shift >> 1)) >> shift).clip(BYTE.low, BYTE.high)

        u = values[0]
        mean = np.pad(narrow(u.sum((0, 1)), self.mean_shift), 1)
        channel = narrow(np.correlate(mean, self.channel_kernel), self.channel_shift)
        spatial = narrow(u @ self.spatial_kernel, self.spatial_shift)
        return u * self.sigmoid[narrow(spatial[..., None] * channel, self.gate_shift)]


@dataclass(frozen=True, kw_only=True, eq=False)
class DynamicScale(Gate, Operator):
    def write(self, form: Form, *values: str) -> str:
        def narrow(total: str, shift: int) -> str:
            biased = form.node("Add", total, form.constant(2**shift // 2))
            return form.clip(write_shifted(form, biased, shift, even=False), BYTE.low, BYTE.high)

        u, pixels, channels = values[0], self.input.pixels, self.input.channels
        flat = form.reshape(u, pixels, channels)
        total = form.node("ReduceSum", flat, form.indices([0]), keepdims=0, shape=[channels])
        padded = form.node(
            "Pad", narrow(total, self.mean_shift), form.indices([1, 1]), shape=[channels + 2]
        )
        neighbours = form.indices(np.arange(channels)[:, None] + np.arange(3))
        triples = form.node("Gather", padded, neighbours, shape=(channels, 3))
        channel = form.node("MatMul", triples, form.constant(self.channel_kernel), shape=[channels])
        kernel = form.reshape(form.constant(self.spatial_kernel), channels, 1)
        spatial = form.node("MatMul", flat, kernel, shape=(pixels, 1))
        factors = narrow(spatial, self.spatial_shift), narrow(channel, self.channel_shift)
        argument = narrow(form.node("Mul", *factors, shape=(pixels, channels)), self.gate_shift)
        index = form.node("Cast", argument, to=TensorProto.INT64, element=TensorProto.INT64)
        gate = form.node("Gather", form.constant(self.sigmoid), index, shape=(pixels, channels))
        return form.reshape(form.node("Mul", flat, gate), *form.shape(u))
