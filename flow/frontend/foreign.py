"""Gives a network from elsewhere the accelerator's input, RGB bytes, and its 16-bit outputs."""

import math
from collections.abc import Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.lowering.support import PRODUCTS
from irdc.flow.frontend.nodes import MULTI_BIT, UnsupportedError, attributes
from irdc.flow.frontend.quantiser import Quantiser, fits_output, takes_bytes
from irdc.flow.frontend.tidy import tidy
from irdc.hw.driver.errors import IrdcError

DOMAIN = "qonnx.custom_op.general"
RGB = "irdc:rgb"  # The input of a graph that has been given one
LUMA = 38, 75, 15  # ITU-R BT.601, in 128ths. A grey pixel keeps its value.
MOST_FOR_WHITE = 1.5  # A first quantiser that reaches further was not made for pixels / 255.
_ADDED = ":integers"  # Ends the name of an output that had no quantiser.
POINTWISE: dict = {"kernel_shape": [1, 1], "strides": [1, 1], "pads": [0] * 4, "group": 1}
ELEMENTWISE = "Add", "BipolarQuant", "Div", "Identity", "Mul", "Relu", "Sub", *MULTI_BIT


def _constant(graph: onnx.GraphProto, name: str, value: object) -> str:
    graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
    return name


def _quant(
    graph: onnx.GraphProto, x: str, y: str, scale: float, bits: int, signed: bool
) -> onnx.NodeProto:
    settings = zip(("scale", "zero", "bits"), (scale, 0, bits), strict=True)
    operands = [x, *(_constant(graph, f"{y}:{key}", value) for key, value in settings)]
    options: dict = {"signed": int(signed), "narrow": 0, "rounding_mode": "ROUND"}
    return helper.make_node("Quant", operands, [y], f"{y}:quantise", domain=DOMAIN, **options)


def _front(source: Source) -> list[onnx.NodeProto]:
    """Nodes that turn a new input of RGB bytes into what the graph's own input was."""
    graph, name = source.model.graph, source.input
    channels, scale = source.shapes[name][1], takes_bytes(source.model, source.constants)
    if channels not in (1, 3):
        raise IrdcError(f"the picture must have 1 or 3 channels, not {channels}")
    if channels == 3 and scale:
        return []
    for node in () if scale else source.consumers[name]:
        if node.op_type in MULTI_BIT:
            quantiser = Quantiser.of(node, source.constants)
            if (top := quantiser.high * quantiser.scale.max()) > MOST_FOR_WHITE:
                reason = f"it expects up to {top:.3g}, and pixels go from 0 to 1"
                raise UnsupportedError(node, f"{reason}: put the normalisation inside the network")
    graph.input[0].name, graph.input[0].type.tensor_type.shape.dim[1].dim_value = RGB, 3
    nodes = [_quant(graph, RGB, "irdc:bytes", 1, 8, False)]
    if channels == 1:
        luma = _constant(graph, "irdc:luma", np.reshape(LUMA, (1, 3, 1, 1)) / 128)
        half = _constant(graph, "irdc:half", [2**-8])  # It keeps the sum off a tie.
        nodes += [
            _quant(graph, luma, "irdc:weights", 2**-7, 8, True),
            helper.make_node(
                "Conv", ["irdc:bytes", "irdc:weights", half], ["irdc:sum"], **POINTWISE
            ),
            _quant(graph, "irdc:sum", "irdc:grey_bytes", 1, 8, False),
        ]
    unit = _constant(graph, "irdc:unit", scale or 1 / 255)
    return [*nodes, helper.make_node("Mul", [nodes[-1].output[0], unit], [name], "irdc:scale")]


def _bound(source: Source, node: onnx.NodeProto, bounds: Mapping[str, float]) -> float:
    """The largest magnitude that a node can give, from those of its inputs."""
    name = node.output[0]
    first, *others = [bounds.get(each, math.inf) for each in node.input if each] or [math.inf]
    if node.op_type == "BipolarQuant":
        return others[0]
    if node.op_type in MULTI_BIT:
        quantiser = Quantiser.of(node, source.constants)
        return float(quantiser.scale.max()) * max(quantiser.high, -quantiser.low)
    if node.op_type in PRODUCTS:
        terms = math.prod(source.shapes[node.input[1]]) / source.shapes[name][1]
        return first * others[0] * terms + sum(others[1:])
    if node.op_type == "BatchNormalization" and source.constants.keys() >= {*node.input[1:]}:
        gain, bias, mean, variance = (source.constants[each] for each in node.input[1:])
        gain = np.abs(gain) / np.sqrt(variance + attributes(node).get("epsilon", 1e-5))
        return float((gain * (first + np.abs(mean)) + np.abs(bias)).max())
    if node.op_type == "Div" and node.input[1] in source.constants:
        return first / max(float(np.abs(source.constants[node.input[1]]).min()), 1e-30)
    if node.op_type == "ReduceSum":
        return first * math.prod(source.shapes[node.input[0]]) / math.prod(source.shapes[name])
    if node.op_type == "Mul":
        return first * math.prod(others)
    return first + sum(others) if node.op_type in ("Add", "Concat", "Sub") else first


def _bounds(source: Source) -> dict[str, float]:
    bounds = {name: float(np.abs(each).max(initial=0)) for name, each in source.constants.items()}
    for node in source.model.graph.node:
        bounds[node.output[0]] = _bound(source, node, bounds)
    return bounds


def _back(source: Source) -> list[onnx.NodeProto]:
    """A quantiser for each output that has none, with the finest step that cannot saturate."""
    graph, nodes = source.model.graph, []
    bounds: dict[str, float] = {}
    for output in graph.output:
        producer = source.producers.get(output.name)
        if producer is None:
            raise IrdcError(f"its output {output.name} is not computed from the picture")
        if not fits_output(producer, source.constants):
            bounds = bounds or _bounds(source)
            bound = bounds[output.name]
            step = 2.0 ** math.frexp(bound / (2**15 - 1))[1] if math.isfinite(bound) else 1
            nodes.append(_quant(graph, output.name, output.name + _ADDED, step, 16, True))
            output.name = nodes[-1].output[0]
    return nodes


def _flatten_late(source: Source) -> list[onnx.NodeProto]:
    """Move each flattening past the steps after it that treat every value alike."""
    nodes = list(source.model.graph.node)
    for node in [node for node in nodes if node.op_type in ("Flatten", "Reshape")]:
        while (following := source.only_consumer(node.output[0])) is not None:
            others = [name for name in following.input if name != node.output[0]]
            scalars = all(np.size(source.constants.get(name, ())) == 1 for name in others)
            picture = source.shapes.get(node.input[0], ())
            if not (following.op_type in ELEMENTWISE and scalars and math.prod(picture[2:]) > 1):
                break
            between, result = node.output[0], following.output[0]
            following.input[list(following.input).index(between)] = node.input[0]
            following.output[0], node.input[0], node.output[0] = between, between, result
            source.shapes[between] = picture
            nodes.remove(node)
            nodes.insert(nodes.index(following) + 1, node)
    return nodes


def _rebuild(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> None:
    graph = model.graph
    graph.CopyFrom(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    )
    if all(opset.domain != DOMAIN for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    tidy(model)


def slack(tensor: str) -> int:
    """The steps by which hardware may differ: 1 where the file's own values are not integers."""
    return int(tensor.endswith(_ADDED))


def adapt(model: onnx.ModelProto) -> None:
    """Change a tidy model in place. One that irdc exported needs nothing."""
    source = Source(model)
    nodes = [*_front(source), *_flatten_late(source)]
    if [node.name for node in nodes] != [node.name for node in model.graph.node]:
        _rebuild(model, nodes)
        source = Source(model)
    if back := _back(source):
        _rebuild(model, [*model.graph.node, *back])
