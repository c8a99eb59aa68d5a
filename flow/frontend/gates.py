"""The dynamic scale factor as one node of a QONNX file.

The node is a standard `Scan` over the batch, so any ONNX runtime runs it. Its body is the QONNX
form of `DynamicScale`, and its description holds that operator's fields.
"""

import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from irdc.flow.frontend.nodes import UnsupportedError, shapes
from irdc.flow.graph import Operator, Tensor, onnx_file
from irdc.flow.graph.form import Form
from irdc.flow.graph.ops.conv import FLOAT32_BITS
from irdc.flow.graph.ops.dynamic_scale import BYTE, DynamicScale

BODY = "irdc.DynamicScale"
# What a gate consists of in a file of format 1, apart from casts and its weights' quantisers.
FLAT = Counter(ReduceSum=1, Mul=6, Add=4, Quant=4, Reshape=2, Conv=2, Gather=1)


def node(gate: DynamicScale) -> onnx.NodeProto:
    """The node that takes `gate.input` and gives `gate.name`, both as float32 NCHW."""
    rows, columns, channels = gate.input.shape
    form = Form(np.float32 if gate.input.pixels << BYTE.bits <= 2**FLOAT32_BITS else np.float64)
    form.scope = gate.name
    planes = form.declare(f"{gate.name}/u", (channels, rows, columns), TensorProto.FLOAT)
    u = form.transpose(form.node("Cast", planes, to=form.element), 1, 2, 0)
    y = form.transpose(gate.write(form, u), 2, 0, 1)
    result = form.node("Cast", y, to=TensorProto.FLOAT, element=TensorProto.FLOAT)
    description = json.dumps(onnx_file.describe(gate, form))
    body = form.graph(BODY, [planes], [result])
    return helper.make_node(
        "Scan",
        [gate.input.name],
        [gate.name],
        gate.origin,
        description,
        body=body,
        num_scan_inputs=1,
    )


def is_gate(node: onnx.NodeProto) -> bool:
    return node.op_type == "Scan" and any(each.g.name == BODY for each in node.attribute)


def operator(node: onnx.NodeProto, tensor: Tensor, scale: float) -> Operator:
    """The operator of a gate whose input is `scale` times `tensor`."""
    (body,) = (each.g for each in node.attribute if each.name == "body")
    try:
        (gate,) = onnx_file.restore([json.loads(node.doc_string)], body)
    except (KeyError, TypeError, ValueError):
        raise UnsupportedError(node, "its description is damaged: export it again") from None
    if (tensor.shape, tensor.type, scale) != (gate.input.shape, BYTE, 1):
        raise UnsupportedError(node, "it takes signed bytes, at the size that it was exported for")
    return replace(gate, name=node.output[0], inputs=(tensor,), origin=node.name)


class _Flat:
    """Reads the gates of a format 1 file, each of which is some twenty nodes."""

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
        if Counter(self.writers[n].op_type for n in self._members(y, u)) - Counter(Cast=9) != FLAT:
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


def collapsed(model: onnx.ModelProto) -> onnx.ModelProto:
    """A model of format 1 with one node for each gate. Any other model comes back as it is."""
    flat = _Flat(model)
    found = {
        index: gate for index, each in enumerate(model.graph.node) if (gate := flat.gate(each))
    }
    if not found:
        return model
    upgraded = onnx.ModelProto()
    upgraded.CopyFrom(model)
    for index, gate in found.items():
        upgraded.graph.node[index].CopyFrom(node(gate))
    return upgraded
