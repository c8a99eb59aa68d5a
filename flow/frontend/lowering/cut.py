"""Cuts a QONNX graph into segments, lowers each, and joins them up."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx

from irdc.flow.frontend import gates
from irdc.flow.frontend.lowering.pools import match_abs_max
from irdc.flow.frontend.lowering.runs import lower_segment
from irdc.flow.frontend.lowering.segment import Value
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import MULTI_BIT, UnsupportedError, attributes
from irdc.flow.graph import Graph, Operator, Reference, Tensor
from irdc.flow.graph.ops.add import Add
from irdc.flow.graph.ops.concat import Concat
from irdc.flow.graph.ops.requant import Requant, is_identity
from irdc.model.integer.types import PIXEL


def _segment_from(source: Source, node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Up to a multi-bit quantiser, a fork, a join or a gate."""
    nodes = [node]
    while nodes[-1].op_type not in MULTI_BIT:
        following = source.only_consumer(nodes[-1].output[0])
        if following is None or len(source.live_inputs(following)) > 1 or gates.is_gate(following):
            break
        nodes.append(following)
    return nodes


def _join(source: Source, node: onnx.NodeProto, values: list[Value]) -> Operator:
    tensors = tuple(value.tensor for value in values)
    adds = node.op_type == "Add" and tensors[0].shape == tensors[1].shape
    rank = len(source.shapes[node.output[0]])
    joins = node.op_type == "Concat" and attributes(node)["axis"] % rank == 1
    if not (adds or joins) or len(values) < len(node.input):
        raise UnsupportedError(
            node, "branches can meet only in an Add of equal shapes, or a Concat of channels"
        )
    if not np.allclose([value.scale for value in values], values[0].scale, rtol=1e-6, atol=0):
        raise UnsupportedError(node, "its inputs have different scales: give both one quantiser")
    wiring: dict = {"name": node.output[0], "inputs": tensors, "origin": node.name}
    if joins:
        return Concat(**wiring)
    return Add(low=sum(x.low for x in tensors), high=sum(x.high for x in tensors), **wiring)


def _compounds(source: Source) -> tuple[dict[str, Callable[[Value], Operator]], dict[str, str]]:
    """Operators that are several nodes each: how to make each, and each member's input tensor."""
    makers: dict[str, Callable[[Value], Operator]] = {}
    inputs: dict[str, str] = {}
    for node in source.nodes:
        if node.op_type == "Where":
            makers[node.output[0]], members = match_abs_max(source, node)
            inputs |= {member.output[0]: members[0].input[0] for member in members}
    return makers, inputs


def fuse_clips(graph: Graph) -> Graph:
    """An add saturates, so a requantiser after it that only clips is not needed."""

    def fused(clip: Operator) -> list[Operator] | None:
        add = graph.writers.get(clip.input.name)
        if not (isinstance(clip, Requant) and isinstance(add, Add)):
            return None
        if graph.only_reader(add.output) and is_identity(clip.gain, clip.bias, clip.shift):
            low, high = clip.low, clip.high
            return [replace(add, name=clip.name, reference=clip.reference, low=low, high=high)]
        return None

    return graph.rewritten(fused)


def lower(model: onnx.ModelProto) -> Graph:
    """The integer graph of a tidy QONNX model."""
    source = Source(gates.collapsed(model))
    _, _, rows, columns = source.shapes[source.input]
    picture = Tensor(source.input, (rows, columns, 3), PIXEL)
    values = {source.input: Value(picture, source.pixel_scale)}
    operators: list[Operator] = []

    def end_with(operator: Operator, tensor: str, scale: float) -> None:
        operators.append(replace(operator, reference=Reference(tensor, np.array([scale]))))
        values[tensor] = Value(operator.output, scale)

    makers, members = _compounds(source)
    done = members.keys() - makers.keys()
    for node in source.nodes:
        result, operands = node.output[0], source.live_inputs(node)
        if result in done:
            continue
        if result in makers:
            given = values[members[result]]
            end_with(makers[result](given), result, given.scale)
        elif any(name not in values for name in operands):
            raise UnsupportedError(node, "it reads the inside of an Abs-MaxPool")
        elif gates.is_gate(node):
            end_with(gates.operator(node, *values[operands[0]]), result, 1)
        elif len(operands) == 1:
            nodes = _segment_from(source, node)
            made, values[nodes[-1].output[0]] = lower_segment(source, nodes, values[operands[0]])
            operators += made
            done |= {member.output[0] for member in nodes}
        else:
            joined = [values[name] for name in operands]
            end_with(_join(source, node, joined), result, joined[0].scale)

    if not operators:
        raise UnsupportedError(source.nodes[0], "the network computes nothing")
    outputs = tuple(values[name].tensor for name in source.outputs)
    return fuse_clips(Graph(picture, tuple(operators), outputs))
