"""An index of a tidy QONNX graph."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import onnx
from onnx import numpy_helper

from irdc.flow.frontend.nodes import MULTI_BIT, QUANTISERS, attributes, shapes
from irdc.flow.frontend.quantiser import Quantiser
from irdc.hw.driver.operators import ELEMENTWISE


class Source:
    """`nodes` are those that depend on the picture and lead to an output, in order.

    Their outputs, and the picture, are the `live` tensors.
    """

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        self.model = model
        self.input = graph.input[0].name
        self.outputs = [output.name for output in graph.output]
        self.shapes = shapes(model)
        self.constants = {
            tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
        }
        self.producers = {name: node for node in graph.node for name in node.output}

        self.live = {self.input}
        self.nodes: list[onnx.NodeProto] = []
        self.consumers: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
        needed = self.ancestors(self.outputs)
        for node in graph.node:
            if not needed.isdisjoint(node.output) and (inputs := self.live_inputs(node)):
                self.nodes.append(node)
                self.live.update(node.output)
                for name in inputs:
                    self.consumers[name].append(node)

    def ancestors(self, tensors: Iterable[str]) -> set[str]:
        """These tensors, and all that they are computed from."""
        found = set(tensors)
        for node in reversed(self.model.graph.node):
            if not found.isdisjoint(node.output):
                found.update(node.input)
        return found

    def live_inputs(self, node: onnx.NodeProto) -> list[str]:
        return [name for name in node.input if name in self.live]

    def only_consumer(self, name: str) -> onnx.NodeProto | None:
        consumers = self.consumers[name]
        return consumers[0] if len(consumers) == 1 and name not in self.outputs else None

    def made_by(self, name: str) -> str:
        """The operator whose output a tensor is, if any."""
        return self.producers[name].op_type if name in self.producers else ""

    def is_map(self, name: str) -> bool:
        """Whether a tensor is [1, channels, rows, columns], or a vector, which is one pixel."""
        shape = self.shapes[name]
        return shape[:1] == (1,) and (len(shape) in (2, 4) or shape[2:] == (1,))

    def map_shape(self, name: str) -> tuple[int, int, int]:
        """A map's rows, columns and channels."""
        _, channels, rows, columns = (*self.shapes[name], 1, 1)[:4]
        return rows, columns, channels

    def quantiser(self, node: onnx.NodeProto) -> Quantiser:
        return Quantiser.of(node, self.constants)

    def quantised(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A constant's steps from zero, and their size. One with no quantiser has the step 1."""
        if name in self.constants:
            return self.constants[name], np.ones(1, np.float32)
        node = self.producers[name]
        real, step = (self.constants[operand] for operand in node.input[:2])
        if node.op_type == "BipolarQuant":
            return np.where(real < 0, np.float32(-1), np.float32(1)), step
        quantiser = self.quantiser(node)
        return quantiser.integers(real) - quantiser.zero, step

    def constant(self, name: str) -> np.ndarray:
        """A constant's real values, after any quantiser."""
        return (
            self.constants[name] if name in self.constants else np.multiply(*self.quantised(name))
        )

    def operand(self, node: onnx.NodeProto, position: int) -> np.ndarray | None:
        """An optional constant input."""
        return self.constants.get(node.input[position]) if position < len(node.input) else None

    def by_channel(self, values: np.ndarray, tensor: str) -> np.ndarray | None:
        """A constant that is broadcast over a map, as one value or one a channel, if it is so."""
        rank, channels = len(self.shapes[tensor]), self.shapes[tensor][1]
        shape = (1,) * (rank - values.ndim) + values.shape
        if len(shape) == rank and math.prod(shape) == shape[1] and shape[1] in (1, channels):
            return values.ravel()
        return None

    def step_of(self, node: onnx.NodeProto) -> tuple[list[str], dict]:
        """The operands and options with which the driver's numpy operators run a node."""
        operands = [name for name in node.input if name]
        if node.op_type in MULTI_BIT:
            quantiser = self.quantiser(node)
            options = {"low": quantiser.low, "high": quantiser.high, "rounding": quantiser.rounding}
            scaled = (quantiser.scale != 1).any() or quantiser.zero.any()
            return operands[: 3 if scaled else 1], options
        return operands, {k: v for k, v in attributes(node).items() if not isinstance(v, bytes)}

    @cached_property
    def lineages(self) -> dict[str, list[str]]:
        """Each live tensor, then every earlier one of which it is an elementwise function.

        So SiLU's product, x·sigmoid(x), is followed by x.
        """
        found = {self.input: [self.input]}
        for node in self.nodes:
            first, *others = (found[name] for name in self.live_inputs(node))
            elementwise = node.op_type in ELEMENTWISE or node.op_type in ("Erf", *QUANTISERS)
            common = [name for name in first if elementwise and all(name in o for o in others)]
            found |= {name: [name, *common] for name in node.output}
        return found
