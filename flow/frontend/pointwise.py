"""What a graph's elementwise nodes compute, as gains, biases and functions of one value."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import onnx
from qonnx.custom_op.general.multithreshold import multithreshold
from scipy.special import erf

from irdc.flow.frontend import support
from irdc.flow.frontend.nodes import UnsupportedError, attributes
from irdc.flow.frontend.source import Source
from irdc.hw.driver.operators import ELEMENTWISE

# From real values [n, channels or 1] to the same.
Function = Callable[[np.ndarray], np.ndarray]

_OPERATORS = {**ELEMENTWISE, "Erf": erf, "MultiThreshold": multithreshold}


def affine(source: Source, node: onnx.NodeProto) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the bias of a node for which `support.is_affine` holds."""
    operands = [
        source.constant(x).astype(float).ravel() for x in node.input if x not in source.live
    ]
    one, zero = np.ones(1), np.zeros(1)
    if node.op_type == "BatchNormalization":
        gain, bias, mean, variance = operands
        gain = gain / np.sqrt(variance + attributes(node).get("epsilon", 1e-5))
        return gain, bias - gain * mean
    if not operands:
        return -one if node.op_type == "Neg" else one, zero
    (constant,) = operands
    if node.op_type == "Div" and not constant.all():
        raise UnsupportedError(node, "it divides by 0")
    if node.op_type in ("Div", "Mul"):
        return 1 / constant if node.op_type == "Div" else constant, zero
    if node.op_type == "Add":
        return one, constant
    return (one, -constant) if node.input[0] in source.live else (-one, constant)


def activation_root(source: Source, name: str) -> str | None:
    """The tensor of which this one is a nonlinear function, if there is one.

    The function stops short of any quantiser, sum or scale for each channel.
    """
    root = None
    for result, before in pairwise(source.lineages[name]):
        node = source.producers[result]
        if support.is_activation(source, node):
            root = before
        elif not support.is_affine(source, node) or np.hstack(affine(source, node)).size > 2:
            break
    return root


def function_of(source: Source, root: str, result: str) -> Function:
    """How a tensor follows from an earlier one of its lineage, in the file's own float32."""
    spare = (1,) * (len(source.shapes[root]) - 2)

    def function(values: np.ndarray) -> np.ndarray:
        known = {root: values.astype(np.float32).reshape(*values.shape, *spare)}

        def get(name: str) -> np.ndarray:
            if name not in source.live:
                return source.constant(name)
            if name not in known:
                operands, options = source.step_of(node := source.producers[name])
                known[name] = _OPERATORS[node.op_type](*map(get, operands), **options)
            return known[name]

        with np.errstate(all="ignore"):
            return np.nan_to_num(get(result)).reshape(len(values), -1).astype(float)

    return function


def changing(function: Function, ends: np.ndarray, tolerance: float = 0) -> tuple[float, float]:
    """The part of a range outside which a function keeps its values at the ends."""
    start, stop = np.arcsinh(1000 * ends)
    points = np.sinh(np.linspace(start, stop, 1 << 14)) / 1000  # Densest near 0.
    results = function(points[:, None])[:, 0]
    first = int(np.argmax(np.abs(results - results[0]) > tolerance))
    last = len(points) - int(np.argmax(np.abs(results[::-1] - results[-1]) > tolerance))
    low, high = points[max(first - 2, 0)], points[min(last + 1, len(points) - 1)]
    return low, max(high, low + 1e-6)
