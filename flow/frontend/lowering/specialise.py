"""Gives each node of a lowered segment the operator that computes it.

The transposes that FINN leaves need no operator, since every tensor is channel-last.
"""

from collections.abc import Callable, Mapping

import numpy as np
import onnx

from irdc.flow.frontend.lowering import pools, products
from irdc.flow.frontend.lowering.segment import Constants, Segment, require
from irdc.flow.frontend.nodes import attributes
from irdc.flow.graph.ops.gather import Gather
from irdc.flow.graph.ops.threshold import Threshold
from irdc.flow.graph.ops.upsample import Upsample


def _operand(segment: Segment, node: onnx.NodeProto, constants: Constants) -> np.ndarray:
    (values,) = (constants[name] for name in node.input if name in constants)
    per_channel = values.size == segment.tensor.channels and values.size in (
        *values.shape[-3:][:1],
        values.shape[-1] if segment.tensor.shape[:2] == (1, 1) else 0,
    )
    require(values.size == 1 or per_channel, "constants must be one value, or one a channel")
    segment.require_linear()
    return values.astype(np.float64).ravel()


def _mul(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    factor = _operand(segment, node, constants) ** (-1 if node.op_type == "Div" else 1)
    segment.gain, segment.bias = segment.gain * factor, segment.bias * factor


def _add(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    term = _operand(segment, node, constants)
    segment.bias = segment.bias - term if node.op_type == "Sub" else segment.bias + term


def _relu(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    segment.rectified = True


def _thresholding(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    require(not segment.rectified, "the sign of a ReLU is always +1")
    segment.make_rising()
    gain = segment.per_channel(segment.gain)
    limits = segment.per_channel(constants[node.input[1]].ravel() - segment.bias)
    constant = np.where(limits > 0, np.inf, -np.inf)
    levels = np.divide(limits, gain, out=constant, where=gain != 0)
    thresholds = np.ceil(levels).clip(segment.tensor.low, segment.tensor.high + 1).astype(np.int64)
    segment.append(Threshold, thresholds=thresholds)
    options = attributes(node)
    segment.gain = np.array([options.get("out_scale", 1) / 2])
    segment.bias = segment.gain + options.get("out_bias", 0)


def _gather(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    segment.scale()
    indices = constants.get(node.input[1], np.empty(()))
    require(attributes(node).get("axis") == 1 and indices.ndim == 1, "it must pick channels")
    segment.append(Gather, indices=indices.astype(np.int64) % segment.tensor.channels)


def _resize(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    options, (rows, columns, channels) = attributes(node), segment.tensor.shape
    given = constants.get(node.input[-1], np.empty(0))
    factors = given / (1, channels, rows, columns) if len(node.input) == 4 else given
    whole = factors.size == 4 and (factors[:2] == 1).all() and not (factors % 1).any()
    mapping = options.get("coordinate_transformation_mode", b"half_pixel")
    floors = options.get("nearest_mode", b"round_prefer_floor") == b"floor"
    repeats = mapping == (b"asymmetric" if floors else b"half_pixel")
    nearest = (
        options.get("mode", b"nearest") == b"nearest" and options.get("nearest_mode") != b"ceil"
    )
    require(whole and repeats and nearest, "it must be nearest upsampling by whole numbers")
    segment.append(Upsample, factor=(int(factors[2]), int(factors[3])))


HANDLERS: Mapping[str, Callable[[Segment, onnx.NodeProto, Constants], None]] = {
    "Add": _add,
    "AveragePool": pools.average_pool,
    "Conv": products.grouped,
    "Div": _mul,
    "Flatten": products.flatten,
    "Gather": _gather,
    "GlobalAveragePool": pools.whole_frame,
    "Im2Col": products.im2col,
    "MatMul": products.matmul,
    "MaxPool": pools.max_pool,
    "Mul": _mul,
    "MultiThreshold": _thresholding,
    "Pad": products.pad,
    "ReduceMean": pools.whole_frame,
    "ReduceSum": pools.whole_frame,
    "Relu": _relu,
    "Reshape": products.flatten,
    "Resize": _resize,
    "Sub": _add,
}


def extend(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    if node.op_type not in ("Identity", "Transpose"):
        require(node.op_type in HANDLERS, "its inputs and weights must both be quantised")
        HANDLERS[node.op_type](segment, node, constants)
