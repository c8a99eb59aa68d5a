"""Upgrades a file from irdc 0.1, in which each dynamic scale factor is some twenty nodes."""

import math
from collections import Counter

import numpy as np
import onnx
from onnx import numpy_helper

from irdc.flow.frontend import gates
from irdc.flow.frontend.nodes import UnsupportedError, shapes
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops.dynamic_scale import BYTE, DynamicScale

# What a gate consists of, apart from casts and its weights' quantisers.
_NODES = Counter(ReduceSum=1, Mul=6, Add=4, Quant=4, Reshape=2, Conv=2, Gather=1)


class _Reader:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.shapes = shapes(model)
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self.writers = {node.output[0]: node for node in model.graph.node}

    def _before(self, name: str, op_type: str) -> onnx.NodeProto:
        while (node := self.writers[name]).op_type != op_type:
            name = node.input[0]
        return node

    def _constant(self, name: str) -> np.ndarray:
        stored = self.writers[name].input[0] if name in self.writers else name
        return numpy_helper.to_array(self.constants[stored]).ravel()

    def _shift(self, scaling: onnx.NodeProto) -> int:
        mantissa, exponent = math.frexp(self._constant(scaling.input[1]).item())
        if mantissa != 0.5:
            raise UnsupportedError(scaling, "a gate scales by powers of two: the file is damaged")
        return 1 - exponent

    def _members(self, name: str, start: str) -> set[str]:
        node = self.writers.get(name)
        if name == start or node is None or self.constants.keys() >= {*node.input}:
            return set()
        return {name}.union(*(self._members(each, start) for each in node.input))

    def gate(self, product: onnx.NodeProto) -> DynamicScale | None:
        """The gate that ends in this node, if one does."""
        lookup = self.writers.get(product.input[-1]) if product.op_type == "Mul" else None
        if lookup is None or lookup.op_type != "Gather" or self.shapes[lookup.input[0]] != (256,):
            return None
        u, y = product.input[0], product.output[0]
        members = Counter(self.writers[name].op_type for name in self._members(y, u))
        if members - Counter(Cast=9) != _NODES:
            return None
        argument = self._before(lookup.input[1], "Mul")
        channel, spatial = (self._before(x, "Mul") for x in self.writers[argument.input[0]].input)
        across, within = (self._before(each.input[0], "Conv") for each in (channel, spatial))
        mean = self._before(across.input[0], "Mul")
        scalings = {"mean": mean, "channel": channel, "spatial": spatial, "gate": argument}
        shifts: dict = {f"{key}_shift": self._shift(each) for key, each in scalings.items()}
        _, channels, rows, columns = self.shapes[u]
        return DynamicScale(
            name=y,
            inputs=(Tensor(u, (rows, columns, channels), BYTE),),
            origin=product.name,
            channel_kernel=tuple(self._constant(across.input[1]).astype(int).tolist()),
            spatial_kernel=self._constant(within.input[1]).astype(np.int64),
            sigmoid=self._constant(lookup.input[0]).astype(np.int64),
            **shifts,
        )


def with_whole_gates(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with one node for each gate. A newer one comes back as it is."""
    reader = _Reader(model)
    found = {
        index: gate for index, each in enumerate(model.graph.node) if (gate := reader.gate(each))
    }
    if not found:
        return model
    upgraded = onnx.ModelProto()
    upgraded.CopyFrom(model)
    for index, gate in found.items():
        upgraded.graph.node[index].CopyFrom(gates.node(gate))
    return upgraded
