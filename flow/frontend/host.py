"""Nodes as a program for the driver, which runs them in numpy."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto

from irdc.flow.frontend.nodes import attributes
from irdc.flow.frontend.source import Source
from irdc.hw.driver.operators import OPERATORS
from irdc.hw.driver.program import Program, Step

_TYPES = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64


def runs_on_host(source: Source, node: onnx.NodeProto) -> bool:
    if node.op_type in ("Conv", "MaxPool", "GlobalAveragePool"):
        return len(source.shapes.get(node.input[0], ())) == 4
    if node.op_type == "Cast" and attributes(node)["to"] not in _TYPES:
        return False
    if node.op_type == "Pad":
        constant = attributes(node).get("mode", b"constant") == b"constant"
        return constant and np.min(source.constants.get(node.input[1], -1)) >= 0
    return node.op_type in OPERATORS and node.output[0] in source.shapes


def host_program(
    source: Source, nodes: Sequence[onnx.NodeProto], inputs: Sequence[str], outputs: Sequence[str]
) -> Program:
    """It takes each input as [1, channels, rows, columns], even if that is a vector."""
    listed: list[tuple[str, str, list[str], dict]] = [
        (name, "Reshape", [name], {"shape": source.shapes[name]})
        for name in inputs
        if len(source.shapes[name]) != 4
    ]
    for node in nodes:
        operands, options = source.step_of(node)
        if node.op_type == "TopK":
            axis = {"axis": options.get("axis", -1)}
            listed.append((node.output[1], "TopK", operands, options))
            listed.append((node.output[0], "GatherElements", [operands[0], node.output[1]], axis))
        else:
            listed.append((node.output[0], node.op_type, operands, options))

    names = dict.fromkeys(name for _, _, operands, _ in listed for name in operands)
    constants = {name: source.constant(name) for name in names if name not in source.live}
    numbers = {name: number for number, name in enumerate([*inputs, *constants])}
    steps = []
    for result, operator, operands, options in listed:
        steps.append(Step(operator, [numbers[name] for name in operands], options))
        numbers[result] = len(inputs) + len(constants) + len(steps) - 1
    return Program(list(constants.values()), steps, [numbers[name] for name in outputs])
