"""Convolutions of any precision. A linear layer is one whose kernel covers the map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irdc.flow.graph.form import FINN, Form
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.tensor import BIT, Shape, signed_type
from irdc.flow.graph.window import NO_PADS, Pads, Pair, Window
from irdc.model.integer.types import Integer

MAX_IN_BITS = 17  # With a sign, the narrower input of a DSP slice's multiplier.
WEIGHT = Integer(8, True)
FLOAT32_BITS = 24  # It holds every integer of this many bits.


def sum_type(low: int, high: int, weights: np.ndarray) -> Integer:
    """Of each row of `weights` times values from `low` to `high`. It is always signed."""
    rising, falling = (
        part.sum(1, dtype=np.int64) for part in (weights.clip(0), weights.clip(None, 0))
    )
    least, most = low * rising + high * falling, high * rising + low * falling
    return Integer.holding(min(int(least.min()), -2), int(most.max()))


@dataclass(frozen=True, kw_only=True, eq=False)
class Conv(Operator):
    """y[f] = Σ weights[f]·x over a window and the channels of f's group. It has no bias.

    `weights` is [filters, rows, columns, channels of a group], from −128 to 127. The padding holds
    `pad_value`, which must be a value that the input can have.
    """

    weights: np.ndarray
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    pads: Pads = NO_PADS
    groups: int = 1
    pad_value: int = 0

    @property
    def window(self) -> Window:
        _, rows, columns, _ = self.weights.shape
        return Window((rows, columns), self.stride, self.dilation, self.pads)

    @property
    def matrix(self) -> np.ndarray:
        """The weights as [filters, values under a filter]."""
        return self.weights.reshape(len(self.weights), -1)

    @cached_property
    def binary(self) -> bool:
        """Whether every weight is ±1."""
        return bool((np.abs(self.weights) == 1).all())

    @cached_property
    def weight_type(self) -> Integer:
        return BIT if self.binary else signed_type(self.weights)

    @property
    def depthwise(self) -> bool:
        """Whether each channel has one filter, which sees no other."""
        return self.groups == self.input.channels == len(self.weights)

    @property
    def out_shape(self) -> Shape:
        return *self.window.size(self.input.shape), len(self.weights)

    @cached_property
    def out_type(self) -> Integer:
        return sum_type(self.input.low, self.input.high, self.matrix)

    @property
    def macs(self) -> int:
        return self.output.pixels * self.weights.size

    def compute(self, *values: np.ndarray) -> np.ndarray:
        # numpy multiplies matrices of floats far more quickly than matrices of integers.
        exact = np.float32 if self.out_type.bits <= FLOAT32_BITS else np.float64
        taps = self.window.slide(values[0].astype(exact), self.pad_value)
        (rows, columns, filters), width = self.out_shape, self.weights.shape[3]
        weights = self.weights.astype(exact).reshape(self.groups, -1, *self.weights.shape[1:])
        total = np.zeros((self.groups, rows * columns, filters // self.groups), exact)
        for down, across in np.ndindex(self.window.kernel):
            tap = taps[:, :, down, across].reshape(-1, self.groups, width).swapaxes(0, 1)
            total += tap @ np.ascontiguousarray(weights[:, :, down, across]).swapaxes(1, 2)
        return total.swapaxes(0, 1).reshape(self.out_shape).astype(np.int64)

    def write(self, form: Form, *values: str) -> str:
        (rows, columns, filters), fan_in = self.out_shape, self.matrix.shape[1]
        vectors = form.slide(values[0], self.window, self.pad_value)
        weights = form.constant(self.weights)
        if self.groups == 1:
            return form.node(
                "MVAU",
                vectors,
                form.transpose(form.reshape(weights, filters, fan_in), 1, 0),
                shape=(1, *self.out_shape),
                domain=FINN,
                backend="fpgadataflow",
                MW=fan_in,
                MH=filters,
                SIMD=1,
                PE=1,
                numInputVectors=(1, rows, columns),
                noActivation=1,
                inputDataType="INT32",
                weightDataType="INT8",
                outputDataType="INT32",
            )
        groups, pixels, own = self.groups, rows * columns, filters // self.groups
        taps = form.reshape(vectors, pixels, self.window.taps, groups, self.weights.shape[3])
        vectors = form.reshape(form.transpose(taps, 2, 1, 3, 0), groups, fan_in, pixels)
        weights = form.reshape(weights, groups, own, fan_in)
        sums = form.node("MatMul", weights, vectors, shape=(groups, own, pixels))
        return form.reshape(form.transpose(sums, 2, 0, 1), 1, *self.out_shape)
