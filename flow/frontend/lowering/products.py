"""Convolutions and matrix products, with their padding and windows."""

import numpy as np
import onnx

from irdc.flow.frontend.lowering.segment import Constants, Segment, require
from irdc.flow.frontend.nodes import attributes
from irdc.flow.graph.ops.conv import MAX_IN_BITS, WEIGHT, Conv
from irdc.flow.graph.window import NO_PADS, Window


def pad(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    """`support` has checked the value."""
    _, _, top, left, _, _, bottom, right = constants[node.input[1]].tolist()
    segment.pad((top, left, bottom, right))


def _slide(segment: Segment, kernel: list[int], stride: list[int], dilation: list[int]) -> None:
    pairs = ((down, across) for down, across in (kernel, stride, dilation))
    segment.window = Window(*pairs, pads=segment.window.pads)  # type: ignore[misc]


def im2col(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    options = attributes(node)
    segment.pad(options["pad_amount"])
    _slide(segment, options["kernel_size"], options["stride"], options["dilations"])


def flatten(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    segment.window, segment.flattened = Window(segment.tensor.shape[:2]), True


def _convolve(segment: Segment, weights: np.ndarray, groups: int = 1) -> None:
    """`weights` is [filters, rows, columns, channels]. The segment's scale carries over."""
    integers = (weights % 1 == 0).all()
    require(integers, "its inputs and weights must both be quantised")
    require(
        WEIGHT.low <= weights.min() and weights.max() <= WEIGHT.high, "its weights exceed 8 bits"
    )
    require(segment.tensor.type.bits <= MAX_IN_BITS, "its input needs a quantiser")
    segment.scale()
    _, stride, dilation, pads = segment.window
    segment.append(
        Conv,
        weights=np.ascontiguousarray(weights, np.int8),
        stride=stride,
        dilation=dilation,
        pads=pads,
        groups=groups,
        pad_value=-1 if segment.tensor.bipolar else 0,
    )
    segment.window, segment.flattened = Window((1, 1)), False


def matmul(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    filters, (rows, columns) = constants[node.input[1]].T, segment.window.kernel
    if segment.flattened:
        _convolve(segment, filters.reshape(len(filters), -1, rows, columns).transpose(0, 2, 3, 1))
    else:
        _convolve(segment, filters.reshape(len(filters), rows, columns, -1))


def grouped(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    """FINN would make one matrix of it, all zeros but for one value in each group.

    `constants` holds the integer weights, and under the output's name, each filter's step.
    """
    options, weights = attributes(node), constants[node.input[1]]
    segment.pad(options.get("pads", NO_PADS))
    stride, dilation = options.get("strides", [1, 1]), options.get("dilations", [1, 1])
    _slide(segment, list(weights.shape[2:]), stride, dilation)
    _convolve(segment, weights.transpose(0, 2, 3, 1), options["group"])
    segment.gain = segment.gain * constants[node.output[0]]
    segment.bias = constants[node.input[2]] if len(node.input) > 2 else np.zeros(1)
