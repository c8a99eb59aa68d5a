"""Operators under construction, and the arithmetic that no operator has done yet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from irdc.flow.frontend.quantiser import Quantiser
from irdc.flow.graph import Operator, Tensor
from irdc.flow.graph.ops import requant
from irdc.flow.graph.ops.conv import WEIGHT, Conv
from irdc.flow.graph.ops.requant import Requant
from irdc.flow.graph.window import NO_PADS, Window

Constants = Mapping[str, np.ndarray]


class Value(NamedTuple):
    """A tensor of the QONNX graph is `scale` times the integers of `tensor`."""

    tensor: Tensor
    scale: float


class RefusalError(Exception):
    """Why the node in hand has no hardware."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise RefusalError(reason)


class Segment:
    """Nodes with no fork or join between them. Their value is max(gain·tensor + bias, 0 if
    rectified), where `tensor` is the last operator's output.
    """

    def __init__(self, origin: str, end: str, tensor: Tensor, scale: float) -> None:
        self._end = end  # The QONNX tensor that it computes, which makes its names unique.
        self.operators: list[Operator] = []
        self.origin, self.tensor = origin, tensor
        self.gain, self.bias, self.rectified = np.array([scale]), np.zeros(1), False
        self.window = Window((1, 1))  # What the next product slides, with the padding so far.
        self.flattened = False  # Whether that product's weights go channel by channel.

    def append(self, kind: type[Operator], **fields: Any) -> None:
        name = f"{self._end}#{len(self.operators)}"
        operator = kind(name=name, inputs=(self.tensor,), origin=self.origin, **fields)
        self.operators.append(operator)
        self.tensor = operator.output

    def pad(self, pads: Sequence[int] = NO_PADS) -> None:
        """Top, left, bottom and right, for the next product to add."""
        self.window = self.window._replace(pads=tuple(np.add(self.window.pads, pads).tolist()))

    def require_linear(self) -> None:
        require(not self.rectified, "a ReLU must go straight into a quantiser")

    def per_channel(self, values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, self.tensor.channels)

    def scale(self) -> float:
        """The value of a 1 in `tensor`, where the graph's value is no more than a multiple."""
        plain = not (self.rectified or self.bias.any() or np.ptp(self.gain)) and self.gain[0] > 0
        require(plain, "it needs a quantiser with one scale between it and the layer it meets")
        return self.gain[0]

    def make_rising(self) -> None:
        """Negate the channels of `tensor` whose gains are negative, and those gains."""
        falling = self.per_channel(self.gain < 0)
        if not falling.any():
            return
        signs, last = np.where(falling, -1, 1), self.operators[-1] if self.operators else None
        if isinstance(last, Conv) and last.weights.min() > WEIGHT.low:
            negated = last.weights * signs.astype(np.int8).reshape(-1, 1, 1, 1)
            self.operators[-1] = replace(last, weights=negated)
            self.tensor = self.operators[-1].output
        else:
            bound = max(self.tensor.high, -self.tensor.low)
            self.append(Requant, gain=signs, bias=0 * signs, shift=0, low=-bound, high=bound)
        self.gain = self.gain * signs

    def quantise(self, quantiser: Quantiser) -> None:
        """End with a multi-bit quantiser, which costs nothing if it changes nothing."""
        tensor, step = self.tensor, quantiser.scale.astype(np.float64).ravel()
        low, high = int(max(quantiser.low, 0 if self.rectified else -math.inf)), quantiser.high
        half = 0.5 if quantiser.rounding == "Round" else 0
        real = self.per_channel(self.gain / step), self.per_channel(self.bias / step + half)
        at_zero = np.divide(-real[1], real[0], out=np.zeros(tensor.channels), where=real[0] != 0)
        gain, bias, shift = requant.fixed_point(*real, at_zero.clip(tensor.low, tensor.high))
        if even := bool(half) and requant.can_tie(*real):
            # One more bit, set where the bias was cut short, tells a tie from a near miss.
            gain, bias, shift = 2 * gain, 2 * bias + (bias != real[1] * 2**shift), shift + 1
        unchanged = requant.is_identity(gain, bias, shift)
        if not (unchanged and low <= tensor.low and tensor.high <= high):
            require(tensor.type.bits <= requant.MAX_IN_BITS, "its sums need more than 32 bits")
            require(np.abs(gain).max() < 2 ** (requant.MAX_GAIN_BITS - 1), "its gain is too large")
            # Beyond this a channel always saturates, and the bias would only be wider.
            limit = (np.abs(gain) << tensor.type.bits) + (1 + max(high, -low) << shift)
            bias = bias.clip(-limit, limit)
            self.append(Requant, gain=gain, bias=bias, shift=shift, even=even, low=low, high=high)
        self.gain, self.bias, self.rectified = step, np.zeros(1), False
