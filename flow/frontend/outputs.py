"""Gives each of the accelerator's outputs the step of its 16-bit integers."""

import math

import numpy as np
import onnx

from irdc.flow.frontend import support
from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.nodes import ADDED, MULTI_BIT, PRODUCTS, attributes
from irdc.flow.frontend.source import Source
from irdc.hw.driver.errors import IrdcError
from irdc.model.integer.types import OUTPUT

ROUNDED = f"{ADDED}_integers"  # Ends the name of an output that had no quantiser.


def _largest_sum(source: Source, node: onnx.NodeProto) -> float:
    """Of a layer's weights' magnitudes, for any one filter."""
    weights, options = np.abs(source.constant(node.input[1])), attributes(node)
    by_column = node.op_type in ("ConvTranspose", "MatMul") or (
        node.op_type == "Gemm" and not options.get("transB")
    )
    weights = weights.swapaxes(0, 1) if by_column else weights
    return float(weights.reshape(len(weights), -1).sum(1).max()) * abs(options.get("alpha", 1))


def _bound(source: Source, node: onnx.NodeProto, bounds: dict[str, float]) -> float:
    """The largest magnitude that a node can give, from those of its inputs."""
    options, result = attributes(node), node.output[0]
    operands = node.input if node.op_type not in PRODUCTS else [node.input[0], *node.input[2:]]
    first, *others = (
        bounds[name] if name in source.live else float(np.abs(source.constant(name)).max(initial=0))
        for name in operands
        if name
    )
    if node.op_type in PRODUCTS:
        return first * _largest_sum(source, node) + sum(others) * abs(options.get("beta", 1))
    if node.op_type in MULTI_BIT:
        return min(max(map(abs, source.quantiser(node).span)), first + others[0])
    if node.op_type == "BipolarQuant":
        return others[0]
    if node.op_type == "MultiThreshold":
        count = source.shapes[node.input[1]][1]
        return count * abs(options.get("out_scale", 1)) + abs(options.get("out_bias", 0))
    if node.op_type == "BatchNormalization":
        gain, bias, mean, variance = (source.constants[each] for each in node.input[1:])
        gain = np.abs(gain) / np.sqrt(variance + options.get("epsilon", 1e-5))
        return float((gain * (first + np.abs(mean)) + np.abs(bias)).max())
    if node.op_type == "Clip":
        return max(others) if max(others) < 2**64 else max(first, min(others))
    if support.is_activation(source, node) and node.op_type != "Relu":
        return math.inf
    if node.op_type == "Div":
        return first / max(float(np.abs(source.constants[node.input[1]]).min()), 1e-30)
    if node.op_type == "ReduceSum":
        return first * math.prod(source.shapes[node.input[0]]) / math.prod(source.shapes[result])
    if node.op_type == "Mul":
        return first * others[0]
    if node.op_type in ("Concat", "Pad"):
        return max(first, *others[node.op_type == "Pad" :], 0)
    return first + others[0] if node.op_type in ("Add", "Sub") else first


def _bounds(source: Source, outputs: list[str]) -> dict[str, float]:
    bounds, needed = {source.input: 255.0}, source.ancestors(outputs)
    for node in source.nodes:
        if node.output[0] in needed:
            bounds[node.output[0]] = _bound(source, node, bounds)
    return bounds


def _own_step(source: Source, name: str) -> np.ndarray | None:
    """A tensor's step, in all channels or in each, if it is a whole number of steps that fits."""
    node = source.producers.get(name)
    if node and node.op_type == "Concat" and ADDED in name:
        steps = {part: _own_step(source, part) for part in node.input}
        known = [np.resize(x, source.shapes[n][1]) for n, x in steps.items() if x is not None]
        return np.concatenate(known) if len(known) == len(steps) else None
    if node and node.op_type in MULTI_BIT:
        quantiser = source.quantiser(node)
        ends = np.array(
            [quantiser.low - quantiser.zero.max(), quantiser.high - quantiser.zero.min()]
        )
        if OUTPUT.low <= ends[0] and ends[1] <= OUTPUT.high and not (quantiser.zero % 1).any():
            return quantiser.scale.ravel()
    return None


def output_step(source: Source, name: str) -> np.ndarray:
    """What a 1 is worth in one of the accelerator's outputs: in all channels, or in each."""
    step = _own_step(source, name)
    if step is None:
        raise IrdcError(f"its output {name!r} has no quantiser of at most 16 bits")
    return step


def end_at(source: Source, outputs: list[str], widest: float = math.inf) -> None:
    """Make these tensors the graph's outputs, each with a quantiser of at most 16 bits.

    One that has none gets the finest power of two with which it cannot saturate, except beyond
    ±`widest`. Each part of a concatenation that irdc made gets its own.
    """
    editor, bounds = Editor(source.model), _bounds(source, outputs)
    editor.nodes += source.model.graph.node
    made: dict[str, str] = {}

    def quantised(name: str) -> str:
        if _own_step(source, name) is not None or name in made:
            return made.get(name, name)
        node = source.producers.get(name)
        if node and node.op_type == "Concat" and ADDED in name:
            parts = [quantised(part) for part in node.input]
            return editor.add("Concat", *parts, axis=1)
        editor.origin = node.name if node else name
        step = 2.0 ** math.frexp(min(bounds[name], widest) / OUTPUT.high)[1]
        made[name] = editor.quant(name, step, OUTPUT.low, OUTPUT.high, output=name + ROUNDED)
        return made[name]

    editor.finish([quantised(name) for name in outputs])
