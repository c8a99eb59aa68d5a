"""Refuses, by name and before FINN runs, the nodes that have no hardware."""

from collections.abc import Sequence

import numpy as np
import onnx

from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import MULTI_BIT, QUANTISERS, UnsupportedError, attributes

PRODUCTS = ("Conv", "Gemm", "MatMul")
AVERAGES = ("AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum")
# A run of nodes with none of these is already in the form that FINN would give it.
FINN_OPERATORS = {*PRODUCTS, "BatchNormalization", "BipolarQuant"}
OPERATORS = FINN_OPERATORS | {
    *MULTI_BIT,
    *AVERAGES,
    *("Add", "Concat", "Div", "Flatten", "Gather", "Identity", "MaxPool"),
    *("Mul", "Pad", "Relu", "Reshape", "Resize", "Sub"),
}
KEEP_SIGNS = ("Flatten", "Identity", "MaxPool", "Pad", "Reshape")


def is_grouped(node: onnx.NodeProto) -> bool:
    return node.op_type == "Conv" and attributes(node).get("group", 1) > 1


def weight_quantiser(source: Source, node: onnx.NodeProto) -> str:
    producer = source.producers.get(node.input[1])
    while producer is not None and producer.op_type == "Transpose":
        producer = source.producers.get(producer.input[0])
    return "" if producer is None or node.input[1] in source.live else producer.op_type


def _product_fault(source: Source, node: onnx.NodeProto, signs: bool) -> str | None:
    options, quantiser = attributes(node), weight_quantiser(source, node)
    if quantiser not in QUANTISERS:
        return "its weights are not quantised"
    if len(source.shapes[node.input[0]]) != (4 if node.op_type == "Conv" else 2):
        return "convolutions must be 2-D, and matrix products must follow a Flatten"
    if signs and any(options.get("pads", ())):
        return "a bit has no zero to pad with: pad with -1 before the convolution"
    return None


def _pad_fault(source: Source, node: onnx.NodeProto, signs: bool) -> str | None:
    pads, value, *axes = (source.constants.get(name) for name in [*node.input, "", ""][1:4])
    following = source.only_consumer(node.output[0])
    if following is None or following.op_type != "Conv":
        return "padding must go straight into a convolution"
    if pads is None or axes[0] is not None or pads.min() < 0 or pads[[0, 1, 4, 5]].any():
        return "it must add rows and columns, given for all four axes (opset 11 or later)"
    constant = attributes(node).get("mode", b"constant") == b"constant"
    if not constant or (0 if value is None else value.item()) != (-1 if signs else 0):
        return "padding must be the constant -1 for values of ±1, and 0 for others"
    return None


def _fault(source: Source, node: onnx.NodeProto, signs: bool) -> str | None:
    if node.op_type not in OPERATORS:
        return f"the accelerator runs only {', '.join(sorted(OPERATORS))}"
    if b"SAME" in attributes(node).get("auto_pad", b"") and (
        signs or node.op_type != "Conv" or is_grouped(node)
    ):
        return "give its padding in numbers, not as auto_pad"
    if node.op_type in PRODUCTS:
        return _product_fault(source, node, signs)
    if signs and node.op_type not in KEEP_SIGNS:
        return "values of ±1 can only be padded, pooled and flattened on their way to a product"
    if node.op_type == "Pad":
        return _pad_fault(source, node, signs)
    if node.op_type in ("Flatten", "Reshape"):
        if source.shapes[node.output[0]] != (1, np.prod(source.shapes[node.input[0]])):
            return "it may only flatten a picture into one vector"
        following = source.only_consumer(node.output[0])
        pixels = np.prod(source.shapes[node.input[0]][2:])
        if pixels > 1 and (following is None or following.op_type not in PRODUCTS):
            return "a flattened picture must go straight into a matrix product"
    if node.op_type == "Concat":
        return "it must join branches, not constants"
    if node.op_type in ("Div", "Gather", "Sub") and node.input[0] not in source.live:
        return "its constant must be its second operand"
    if node.op_type == "BipolarQuant" and (source.constants[node.input[1]] != 1).any():
        return "the scale of a sign activation must be 1"
    return None


def check_segment(source: Source, nodes: Sequence[onnx.NodeProto]) -> None:
    signs = False  # Whether the values on the way are ±1.
    for node in nodes:
        if fault := _fault(source, node, signs):
            raise UnsupportedError(node, fault)
        signs = node.op_type == "BipolarQuant" or (signs and node.op_type in KEEP_SIGNS)
    if signs:
        raise UnsupportedError(
            nodes[-1], "values of ±1 must go to exactly one convolution or matrix product"
        )
