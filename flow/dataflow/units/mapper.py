"""What a unit's file uses to turn an operator into units."""

from collections.abc import Collection, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from irdc.flow.dataflow.units.base import Unit
from irdc.flow.graph import Operator, Shape, Tensor
from irdc.flow.graph.ops.requant import Requant
from irdc.flow.target import DoesNotFit
from irdc.model.integer.types import Integer


class Encoded(NamedTuple):
    """A stream that stands for a tensor, which is exactly (gain·stream + bias[c]) >> shift.

    So a sign travels as a bit, and an XNOR unit's sum as a popcount. The next requantiser or
    threshold takes the difference into its own constants.
    """

    stream: str
    shape: Shape
    type: Integer
    gain: int = 1
    bias: np.ndarray = np.zeros(1, np.int64)
    shift: int = 0

    def like(self, other: "Encoded") -> "Encoded":
        """This stream, to be read in the same way as `other`."""
        return self._replace(gain=other.gain, bias=other.bias, shift=other.shift)

    def as_signs(self) -> "Encoded":
        return self._replace(gain=2, bias=np.array([-1]))


class Mapper:
    """Collects units, operator by operator. Until forks are added, streams have many readers."""

    def __init__(self, source: Tensor, on_lanes: Collection[str]) -> None:
        self.units: list[Unit] = []
        self.on_lanes = on_lanes  # The origins of few-bit convolutions to run as bit planes.
        self._origin = ""
        self._streams = {source.name: Encoded(source.name, source.shape, source.type)}
        self._decoded: dict[str, Encoded] = {}

    def map(self, operators: Sequence[Operator]) -> Encoded:
        """Add the units of these operators, and return the last one's output."""
        for operator in operators:
            self._origin = operator.origin
            self._streams[operator.name] = map_operator(operator, self)
        return self._streams[operators[-1].name]

    def add(self, kind: type[Unit], *inputs: Encoded, **fields: Any) -> Encoded:
        """Add one unit, and return its output as it is."""
        unit = kind(
            origin=self._origin,
            inputs=tuple(each.stream for each in inputs),
            outputs=(f"#{len(self.units)}",),
            shape=inputs[0].shape,
            in_type=inputs[0].type,
            **fields,
        )
        self.units.append(unit)
        return Encoded(unit.outputs[0], unit.out_shape, unit.out_type)

    def encoded(self, tensor: Tensor) -> Encoded:
        """The stream that a tensor's writer gives."""
        return self._streams[tensor.name]

    def uniform(self, tensor: Tensor) -> Encoded:
        """A stream whose channels are all encoded alike, so that they may change places."""
        x = self.encoded(tensor)
        return self.decoded(tensor) if np.ptp(x.bias) else x._replace(bias=x.bias[:1])

    def decoded(self, tensor: Tensor) -> Encoded:
        """A stream of the tensor's own values, which may cost a requantiser."""
        x = self.encoded(tensor)
        if (x.gain, x.shift) == (1, 0) and not x.bias.any():
            return Encoded(x.stream, x.shape, x.type)
        if tensor.name not in self._decoded:
            ones = np.ones(tensor.channels, np.int64)
            limits = {"shift": 0, "low": tensor.low, "high": tensor.high}
            copy = Requant(name="", inputs=(tensor,), gain=ones, bias=0 * ones, **limits)  # type: ignore[arg-type]
            self._decoded[tensor.name] = map_operator(copy, self)
        return self._decoded[tensor.name]


@singledispatch
def map_operator(operator: Operator, mapper: Mapper) -> Encoded:
    """Add the units that run an operator, and return the stream of its output."""
    raise DoesNotFit(f"it has no unit for {operator.origin} ({type(operator).__name__})")
