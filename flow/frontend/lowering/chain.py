"""Hardware layers under construction, and the arithmetic that no layer has done yet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from irdc.flow.dataflow.units import Layer, Requant, XnorMatrix, requant
from irdc.flow.dataflow.units.arithmetic import BIT
from irdc.flow.dataflow.units.base import Shape
from irdc.flow.frontend.quantiser import Quantiser
from irdc.model.integer.types import Integer

Constants = Mapping[str, np.ndarray]
NO_PADS = (0, 0, 0, 0)


class Value(NamedTuple):
    """A tensor of the QONNX graph is `scale` times the integers on `stream`."""

    stream: str
    shape: Shape
    kind: Integer
    scale: float


class RefusalError(Exception):
    """Why the node in hand has no hardware."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise RefusalError(reason)


class Chain:
    """The graph's value is max(gain·stream + bias, 0 if rectified)."""

    def __init__(
        self, origin: str, end: str, stream: str, shape: Shape, kind: Integer, scale: float
    ) -> None:
        # The tensor that the chain computes, which makes its streams' names unique.
        self._end = end
        self.layers: list[Layer] = []
        self.origin, self.stream, self.shape, self.kind = origin, stream, shape, kind
        self.gain, self.bias, self.rectified = np.array([scale]), np.zeros(1), False
        self.pads: tuple[int, ...] = NO_PADS
        self.flattened = 1  # Pixels that a Flatten has put in one vector.

    def append(self, kind: type[Layer], **fields: Any) -> None:
        output = f"{self._end}#{len(self.layers)}"
        wiring = {"origin": self.origin, "inputs": (self.stream,), "outputs": (output,)}
        layer = kind(shape=self.shape, in_type=self.kind, **wiring, **fields)  # type: ignore[arg-type]
        self.layers.append(layer)
        self.stream, self.shape, self.kind = output, layer.out_shape, layer.out_type

    def pad(self, pads: Sequence[int]) -> None:
        """Top, left, bottom and right, for the next window to add."""
        self.pads = tuple(np.add(self.pads, pads).tolist())

    def require_linear(self) -> None:
        require(not self.rectified, "a ReLU must go straight into a quantiser")

    def per_channel(self, values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, self.shape[2])

    @property
    def signs(self) -> bool:
        """Whether the stream's bits stand for ±1."""
        return bool(self.kind == BIT and (self.gain == 2).all() and (self.bias == -1).all())

    def scale(self) -> float:
        """The value of a 1 on the stream, where the graph's value is no more than a multiple."""
        plain = not (self.rectified or self.bias.any() or np.ptp(self.gain)) and self.gain[0] > 0
        require(plain, "it needs a quantiser with one scale between it and the layer it meets")
        return self.gain[0]

    def make_rising(self) -> None:
        """Turn over the channels of the stream whose gains are negative, and those gains."""
        falling = self.per_channel(self.gain < 0)
        if not falling.any():
            return
        signs, last = np.where(falling, -1, 1), self.layers[-1] if self.layers else None
        if isinstance(last, XnorMatrix):
            # Inverted weights count the lanes that did not match.
            self.layers[-1] = replace(last, weights=last.weights ^ falling)
            self.bias = self.bias + self.gain * falling * last.channels
        else:
            bound = max(self.kind.high, -self.kind.low)
            self.append(Requant, gain=signs, bias=0 * signs, shift=0, low=-bound, high=bound)
        self.gain = self.gain * signs

    def quantise(self, quantiser: Quantiser) -> None:
        """End with a multi-bit quantiser, which costs nothing if it changes nothing."""
        step = quantiser.scale.astype(np.float64).ravel()
        low, high = max(quantiser.low, 0 if self.rectified else -math.inf), quantiser.high
        half = 0.5 if quantiser.rounding == "Round" else 0
        real = self.per_channel(self.gain / step), self.per_channel(self.bias / step + half)
        at_zero = np.divide(-real[1], real[0], out=np.zeros(self.shape[2]), where=real[0] != 0)
        gain, bias, shift = requant.fixed_point(*real, at_zero.clip(self.kind.low, self.kind.high))
        if even := bool(half) and requant.can_tie(*real):
            # One more bit, set where the bias was cut short, tells a tie from a near miss.
            gain, bias, shift = 2 * gain, 2 * bias + (bias != real[1] * 2**shift), shift + 1
        unchanged = requant.is_identity(gain, bias, shift)
        if not (unchanged and low <= self.kind.low and self.kind.high <= high):
            require(self.kind.bits <= requant.MAX_IN_BITS, "its sums need more than 24 bits")
            require(np.abs(gain).max() < 2 ** (requant.MAX_GAIN_BITS - 1), "its gain is too large")
            # Beyond this a channel always saturates, and the bias would only be wider.
            limit = (np.abs(gain) << self.kind.bits) + (1 + max(high, -int(low)) << shift)
            self.append(
                Requant,
                gain=gain,
                bias=bias.clip(-limit, limit),
                shift=shift,
                even=even,
                low=int(low),
                high=high,
            )
        self.gain, self.bias, self.rectified = step, np.zeros(1), False
