"""Lowers one chain: its runs of ordinary nodes through FINN, and the others directly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import onnx
from onnx import numpy_helper

from irdc.flow.dataflow.units import Layer
from irdc.flow.frontend.lowering import finn_steps, specialise
from irdc.flow.frontend.lowering.chain import Chain, Constants, RefusalError, Value, require
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.lowering.support import (
    AVERAGES,
    FINN_OPERATORS,
    PRODUCTS,
    check_chain,
    is_depthwise,
    weight_quantiser,
)
from irdc.flow.frontend.nodes import MULTI_BIT, UnsupportedError
from irdc.flow.frontend.quantiser import Quantiser


def _ours(source: Source, nodes: Sequence[onnx.NodeProto]) -> Iterator[str]:
    """The outputs of the nodes for which FINN has no layer that RTL can be made from."""
    feeds_xnor = False  # FINN must see all the way from such a sign to its product.
    for index, node in enumerate(nodes):
        if node.op_type == "BipolarQuant":
            reader = next(each for each in nodes[index:] if each.op_type in PRODUCTS)
            binary = weight_quantiser(source, reader) == "BipolarQuant"
            feeds_xnor = binary and not is_depthwise(source, reader)
        elif node.op_type in PRODUCTS:
            feeds_xnor = False
        special = node.op_type in (*AVERAGES, "BipolarQuant", "MaxPool")
        if (special and not feeds_xnor) or is_depthwise(source, node):
            yield node.output[0]


def _through_finn(
    source: Source, nodes: list[onnx.NodeProto], chain: Chain
) -> tuple[list[onnx.NodeProto], Constants]:
    """FINN also takes over the gain and bias that are still to be applied."""
    chain.require_linear()
    pending = None if chain.signs else (chain.gain, chain.bias)
    try:
        graph = finn_steps.lower_chain(finn_steps.extract(source, nodes, chain.kind, pending)).graph
    except Exception as error:  # FINN refuses with assertions, and errors of every type.
        raise RefusalError(f"FINN cannot lower it: {error}") from error
    if pending:
        chain.gain, chain.bias = np.ones(1), np.zeros(1)
    return list(graph.node), {each.name: numpy_helper.to_array(each) for each in graph.initializer}


def _depthwise_constants(source: Source, node: onnx.NodeProto) -> Constants:
    integers, steps = source.quantised(node.input[1])
    require(steps.size == 1 or steps.shape[1:] == (1, 1, 1), "its weights need one scale a filter")
    biases = {name: np.multiply(*source.quantised(name)) for name in node.input[2:]}
    return {node.input[1]: integers, node.output[0]: steps.ravel().astype(float), **biases}


def _lowered(
    source: Source, run: list[onnx.NodeProto], chain: Chain, direct: bool
) -> list[tuple[onnx.NodeProto, Constants]]:
    """The nodes that stand for a run, each with its constants."""
    if not direct and any(node.op_type in FINN_OPERATORS for node in run):
        nodes, constants = _through_finn(source, run, chain)
        return [(node, constants) for node in nodes]
    return [
        (node, _depthwise_constants(source, node) if node.op_type == "Conv" else source.constants)
        for node in run
    ]


def lower_chain(
    source: Source, nodes: list[onnx.NodeProto], value: Value
) -> tuple[list[Layer], Value]:
    check_chain(source, nodes)
    last, end = nodes[-1], nodes[-1].output[0]
    body = nodes[:-1] if last.op_type in MULTI_BIT else nodes
    ours = set(_ours(source, body))
    culprit = main = next((node for node in nodes if node.op_type in PRODUCTS), nodes[0])
    chain = Chain(main.name, end, *value)
    try:
        for direct, group in groupby(body, lambda node: node.output[0] in ours):
            run = list(group)
            culprit = main = next((node for node in run if node.op_type in PRODUCTS), run[0])
            names = {node.op_type: node for node in run}
            for node, constants in _lowered(source, run, chain, direct):
                culprit = names.get(node.op_type, main)
                specialise.extend(chain, node, constants)
        culprit = last
        if last.op_type in MULTI_BIT:
            chain.quantise(Quantiser.of(last, source.constants))
        # Only an output can have a scale for each channel.
        scale = chain.scale() if source.consumers[end] or not np.ptp(chain.gain) else 0
    except RefusalError as refusal:
        raise UnsupportedError(culprit, str(refusal)) from None
    if chain.layers and scale:
        chain.layers[-1] = replace(chain.layers[-1], tensor=end, scale=scale)
    return chain.layers, Value(chain.stream, chain.shape, chain.kind, scale)
