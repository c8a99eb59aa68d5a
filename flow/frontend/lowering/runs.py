"""Lowers one segment: its runs of ordinary nodes through FINN, and the others directly."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import onnx
from onnx import numpy_helper

from irdc.flow.frontend.lowering import finn_steps, specialise
from irdc.flow.frontend.lowering.segment import Constants, RefusalError, Segment, Value, require
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.lowering.support import (
    AVERAGES,
    FINN_OPERATORS,
    PRODUCTS,
    check_segment,
    is_grouped,
)
from irdc.flow.frontend.nodes import MULTI_BIT, UnsupportedError
from irdc.flow.frontend.quantiser import Quantiser
from irdc.flow.graph import Operator, Reference


def _skips_finn(node: onnx.NodeProto) -> bool:
    """FINN has nothing to do for these, or would fill a matrix with zeros."""
    return node.op_type in (*AVERAGES, "Gather", "MaxPool", "Resize") or is_grouped(node)


def _through_finn(
    source: Source, nodes: list[onnx.NodeProto], segment: Segment
) -> tuple[list[onnx.NodeProto], Constants]:
    """FINN also takes over the gain and bias that are still to be applied."""
    segment.require_linear()
    try:
        model = finn_steps.extract(source, nodes, segment.tensor, segment.gain, segment.bias)
        graph = finn_steps.streamline(model).graph
    except Exception as error:  # FINN refuses with assertions, and errors of every type.
        raise RefusalError(f"FINN cannot lower it: {error}") from error
    segment.gain, segment.bias = np.ones(1), np.zeros(1)
    return list(graph.node), {each.name: numpy_helper.to_array(each) for each in graph.initializer}


def _grouped_constants(source: Source, node: onnx.NodeProto) -> Constants:
    integers, steps = source.quantised(node.input[1])
    require(steps.size == 1 or steps.shape[1:] == (1, 1, 1), "its weights need one scale a filter")
    biases = {name: np.multiply(*source.quantised(name)) for name in node.input[2:]}
    return {node.input[1]: integers, node.output[0]: steps.ravel().astype(float), **biases}


def _lowered(
    source: Source, run: list[onnx.NodeProto], segment: Segment, direct: bool
) -> list[tuple[onnx.NodeProto, Constants]]:
    """The nodes that stand for a run, each with its constants."""
    if not direct and any(node.op_type in FINN_OPERATORS for node in run):
        nodes, constants = _through_finn(source, run, segment)
        return [(node, constants) for node in nodes]
    return [
        (node, _grouped_constants(source, node) if node.op_type == "Conv" else source.constants)
        for node in run
    ]


def lower_segment(
    source: Source, nodes: list[onnx.NodeProto], value: Value
) -> tuple[list[Operator], Value]:
    check_segment(source, nodes)
    last, end = nodes[-1], nodes[-1].output[0]
    body = nodes[:-1] if last.op_type in MULTI_BIT else nodes
    culprit = main = next((node for node in nodes if node.op_type in PRODUCTS), nodes[0])
    segment = Segment(main.name, end, *value)
    try:
        for direct, group in groupby(body, _skips_finn):
            run = list(group)
            culprit = main = next((node for node in run if node.op_type in PRODUCTS), run[0])
            names = {node.op_type: node for node in run}
            for node, constants in _lowered(source, run, segment, direct):
                culprit = names.get(node.op_type, main)
                specialise.extend(segment, node, constants)
        culprit = last
        if last.op_type in MULTI_BIT:
            segment.quantise(Quantiser.of(last, source.constants))
        # Only an output can have a scale for each channel.
        scale = segment.scale() if source.consumers[end] or not np.ptp(segment.gain) else 0
    except RefusalError as refusal:
        raise UnsupportedError(culprit, str(refusal)) from None
    operators = segment.operators
    if operators:
        operators[-1] = replace(operators[-1], reference=Reference(end, segment.gain))
    return operators, Value(segment.tensor, scale)
