"""The integer graph under construction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from irdc.flow.graph import Graph, Operator, Reference, Tensor
from irdc.flow.graph.ops.concat import Concat
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.gather import Gather
from irdc.flow.graph.ops.requant import Requant


class Builder:
    def __init__(self) -> None:
        self.writers: dict[str, Operator] = {}
        self.origin = ""  # The file's node in hand.

    def name(self) -> str:
        return f"{self.origin}#{len(self.writers)}"

    def extend(self, operators: Sequence[Operator]) -> Tensor:
        self.writers |= {operator.name: operator for operator in operators}
        return operators[-1].output

    def add(self, kind: type[Operator], *inputs: Tensor, **fields: Any) -> Tensor:
        """What follows a convolution is named after it, as users know their layers by that name."""
        before = self.writer(inputs[0])
        origin = before.origin if isinstance(before, Conv) else self.origin
        return self.extend([kind(name=self.name(), inputs=inputs, origin=origin, **fields)])

    def writer(self, tensor: Tensor) -> Operator | None:
        return self.writers.get(tensor.name)

    def refer(self, tensor: Tensor, reference: Reference) -> None:
        self.writers[tensor.name] = replace(self.writers[tensor.name], reference=reference)

    def reach(self, tensor: Tensor) -> np.ndarray:
        """[2, channels]: each channel's least and greatest possible value."""
        ends, writer = np.array([[tensor.low], [tensor.high]], float), self.writer(tensor)
        if isinstance(writer, Conv):
            rising, falling = (writer.matrix.clip(*x).sum(1) for x in ((0, None), (None, 0)))
            inputs = np.array([[writer.input.low], [writer.input.high]], float)
            ends = inputs * rising + inputs[::-1] * falling
        return np.broadcast_to(ends, (2, tensor.channels))

    def scaled(
        self, tensor: Tensor, gain: Any, bias: Any, low: int, high: int, shift: int = 0
    ) -> Tensor:
        """A requantiser whose numbers are integers already."""
        gains, biases = (np.full(tensor.channels, x, np.int64) for x in (gain, bias))
        return self.add(Requant, tensor, gain=gains, bias=biases, shift=shift, low=low, high=high)

    def concat(self, tensors: Sequence[Tensor]) -> Tensor:
        return self.add(Concat, *tensors) if tensors[1:] else tensors[0]

    def gather(self, tensor: Tensor, channels: np.ndarray) -> Tensor:
        """Some channels of a tensor, taken from where it took them if that saves an operator."""
        writer = self.writer(tensor)
        if np.array_equal(channels, np.arange(tensor.channels)):
            return tensor
        if isinstance(writer, Gather) and not writer.reference:
            return self.gather(writer.input, writer.indices[channels])
        if isinstance(writer, Concat) and not writer.reference:
            owners = np.repeat(np.arange(len(writer.inputs)), [x.channels for x in writer.inputs])
            used = np.unique(owners[channels])
            if np.array_equal(channels, np.flatnonzero(np.isin(owners, used))):
                return self.concat([writer.inputs[index] for index in used])
        return self.add(Gather, tensor, indices=channels.astype(np.int64))

    def graph(self, picture: Tensor, outputs: Sequence[Tensor]) -> Graph:
        """With only the operators that the outputs need."""
        whole = Graph(picture, tuple(self.writers.values()), tuple(outputs))
        return whole.rewritten(lambda operator: None)
