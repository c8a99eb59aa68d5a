"""An index of a tidy QONNX graph."""

from collections import defaultdict

import numpy as np
import onnx
from onnx import numpy_helper

from irdc.flow.frontend.nodes import shapes
from irdc.flow.frontend.quantiser import Quantiser, takes_bytes


class Source:
    """`nodes` are those that depend on the picture and lead to an output, in order."""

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

        needed = set(self.outputs)
        for node in reversed(graph.node):
            if node.output[0] in needed:
                needed.update(node.input)

        self.live = {self.input}
        self.nodes: list[onnx.NodeProto] = []
        self.consumers: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in graph.node:
            if node.output[0] in needed and (inputs := self.live_inputs(node)):
                self.nodes.append(node)
                self.live.add(node.output[0])
                for name in inputs:
                    self.consumers[name].append(node)

    @property
    def pixel_scale(self) -> float:
        """The value that an adapted graph's input has for a pixel of 1."""
        scale = takes_bytes(self.model, self.constants)
        assert scale is not None
        return scale

    @property
    def output_scales(self) -> list[np.ndarray]:
        """What a 1 is worth in each output of an adapted graph."""
        return [Quantiser.of(self.producers[name], self.constants).scale for name in self.outputs]

    def quantised(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A constant's integers and their step. One that has no quantiser has the step 1."""
        if name in self.constants:
            return self.constants[name], np.ones(1)
        node = self.producers[name]
        real, step = (self.constants[operand] for operand in node.input[:2])
        if node.op_type == "BipolarQuant":
            return np.where(real < 0, -1, 1), step
        quantiser = Quantiser.of(node, self.constants)
        rounding = np.rint if quantiser.rounding == "Round" else np.floor
        return rounding(real / step).clip(quantiser.low, quantiser.high), step

    def live_inputs(self, node: onnx.NodeProto) -> list[str]:
        return [name for name in node.input if name in self.live]

    def only_consumer(self, name: str) -> onnx.NodeProto | None:
        consumers = self.consumers[name]
        return consumers[0] if len(consumers) == 1 and name not in self.outputs else None
