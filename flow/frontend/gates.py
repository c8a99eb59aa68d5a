"""The dynamic scale factor as one node of a QONNX file.

The node is a standard `Scan` over the batch, so any ONNX runtime runs it. Its body is the QONNX
form of `DynamicScale`, and its description holds that operator's fields.
"""

import json
from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper

from irdc.flow.frontend.nodes import UnsupportedError
from irdc.flow.graph import Operator, Tensor, onnx_file
from irdc.flow.graph.form import Form
from irdc.flow.graph.ops.conv import FLOAT32_BITS
from irdc.flow.graph.ops.dynamic_scale import BYTE, DynamicScale

BODY = "irdc.DynamicScale"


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
