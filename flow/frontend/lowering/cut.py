"""Cuts a QONNX graph into chains, lowers each, and joins them up with forks and adds."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units import Add, Concat, Fork, Layer, Requant
from irdc.flow.dataflow.units.requant import is_identity
from irdc.flow.frontend.lowering.chain import Value
from irdc.flow.frontend.lowering.dsf import match_dsf, starts_dsf
from irdc.flow.frontend.lowering.pools import match_abs_max
from irdc.flow.frontend.lowering.runs import lower_chain
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import MULTI_BIT, UnsupportedError, attributes
from irdc.model.integer.types import PIXEL


def _chain_from(source: Source, node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Up to a multi-bit quantiser, a fork or a join."""
    nodes = [node]
    while nodes[-1].op_type not in MULTI_BIT:
        following = source.only_consumer(nodes[-1].output[0])
        if following is None or len(source.live_inputs(following)) > 1:
            break
        nodes.append(following)
    return nodes


def _join(node: onnx.NodeProto, a: Value, b: Value, output: str) -> Layer:
    if not np.isclose(a.scale, b.scale, rtol=1e-6, atol=0):
        raise UnsupportedError(node, "its inputs have different scales: give both one quantiser")
    wiring: dict = {"inputs": (a.stream, b.stream), "outputs": (output,), "origin": node.name}
    wiring |= {"shape": a.shape, "in_type": a.kind, "other_type": b.kind}
    if node.op_type == "Concat":
        return Concat(other_channels=b.shape[2], **wiring)
    return Add(low=a.kind.low + b.kind.low, high=a.kind.high + b.kind.high, **wiring)


def _meet(source: Source, node: onnx.NodeProto, values: list[Value]) -> list[Layer]:
    """An Add, or a Concat for each input after the first."""
    adds = node.op_type == "Add" and values[0].shape == values[1].shape
    rank = len(source.shapes[node.output[0]])
    joins = node.op_type == "Concat" and attributes(node)["axis"] % rank == 1
    if not (adds or joins) or len(values) < len(node.input):
        raise UnsupportedError(
            node, "streams can meet only in an Add of equal shapes, or a Concat of channels"
        )
    layers, (total, *others) = [], values
    for count, value in enumerate(others):
        layers.append(layer := _join(node, total, value, f"{node.output[0]}#{count}"))
        total = Value(layer.outputs[0], layer.out_shape, layer.out_type, total.scale)
    return layers


def _compounds(source: Source) -> tuple[dict[str, Callable[[Value], Layer]], dict[str, str]]:
    """Layers that are several nodes each: how to make each, and each member's input tensor."""
    makers: dict[str, Callable[[Value], Layer]] = {}
    inputs: dict[str, str] = {}
    for node in source.nodes:
        if starts_dsf(source, node):
            maker, members = match_dsf(source, node)
        elif node.op_type == "Where":
            maker, members = match_abs_max(source, node)
        else:
            continue
        makers[members[-1].output[0]] = maker
        inputs |= {member.output[0]: members[0].input[0] for member in members}
    return makers, inputs


def _fuse_clips(layers: list[Layer], uses: Counter[str]) -> list[Layer]:
    """An add saturates, so a requantiser after it that only clips is not needed."""
    fused: dict[str, Layer] = {}
    for layer in layers:
        before = fused.get(layer.inputs[0])
        if isinstance(layer, Requant) and isinstance(before, Add):
            only_clips = is_identity(layer.gain, layer.bias, layer.shift)
            if only_clips and uses[layer.inputs[0]] == 1 and before.out_type == layer.in_type:
                del fused[layer.inputs[0]]
                taken = ("outputs", "tensor", "scale", "low", "high")
                layer = replace(before, **{name: getattr(layer, name) for name in taken})
        fused[layer.outputs[0]] = layer
    return list(fused.values())


def _with_forks(network: Pipeline, uses: Counter[str]) -> Pipeline:
    layers: list[Layer] = []
    taken: Counter[str] = Counter()

    def fork(stream: str) -> None:
        if uses[stream] > 1:
            shape, kind, _ = network.streams[stream]
            outputs = tuple(f"{stream}|{k}" for k in range(1, uses[stream] + 1))
            layers.append(Fork(inputs=(stream,), outputs=outputs, shape=shape, in_type=kind))

    def branch(stream: str) -> str:
        taken[stream] += 1
        return f"{stream}|{taken[stream]}" if uses[stream] > 1 else stream

    fork(network.source)
    for layer in network.layers:
        layers.append(replace(layer, inputs=tuple(map(branch, layer.inputs))))
        fork(layer.outputs[0])
    return Pipeline(tuple(layers), network.source, tuple(map(branch, network.sinks)))


def lower(model: onnx.ModelProto) -> Pipeline:
    """The hardware layers of a tidy QONNX model, not yet folded."""
    source = Source(model)
    _, _, rows, columns = source.shapes[source.input]
    picture = Value(source.input, (rows, columns, 3), PIXEL, source.pixel_scale)
    values = {source.input: picture}
    layers: list[Layer] = []

    def end_with(layer: Layer, tensor: str, scale: float) -> None:
        layers.append(replace(layer, tensor=tensor, scale=scale))
        values[tensor] = Value(layer.outputs[0], layer.out_shape, layer.out_type, scale)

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
            raise UnsupportedError(node, "it reads the inside of a gate or of an Abs-MaxPool")
        elif len(operands) == 1:
            nodes = _chain_from(source, node)
            made, values[nodes[-1].output[0]] = lower_chain(source, nodes, values[operands[0]])
            layers += made
            done |= {member.output[0] for member in nodes}
        else:
            *before, last = _meet(source, node, [values[name] for name in operands])
            layers += before
            end_with(last, result, values[operands[0]].scale)

    if not layers:
        raise UnsupportedError(source.nodes[0], "the network computes nothing")
    sinks = tuple(values[name].stream for name in source.outputs)
    uses = Counter([*(name for layer in layers for name in layer.inputs), *sinks])
    return _with_forks(
        Pipeline(tuple(_fuse_clips(layers, uses)), source.input, sinks), uses
    ).named()
