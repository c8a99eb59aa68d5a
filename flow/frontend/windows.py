"""Where a graph's convolutions and pools look, and with what weights."""

import numpy as np
import onnx

from irdc.flow.frontend import support
from irdc.flow.frontend.nodes import attributes
from irdc.flow.frontend.source import Source
from irdc.flow.graph.window import NO_PADS, Pads, Window


def padding(source: Source, node: onnx.NodeProto) -> tuple[Pads, float]:
    """A Pad's top, left, bottom and right, and its value."""
    _, _, top, left, _, _, bottom, right = source.constants[node.input[1]].tolist()
    fill = source.operand(node, 2)
    return (top, left, bottom, right), 0 if fill is None else fill.item()


def window_of(source: Source, node: onnx.NodeProto, more: Pads = NO_PADS) -> Window:
    """With `more` padding. Under `ceil_mode`, the last window may reach past the padding."""
    options, shape = attributes(node), source.map_shape(node.input[0])
    if node.op_type in support.WHOLE_MAP:
        return Window(shape[:2])
    kernel = options.get("kernel_shape") or source.shapes[node.input[1]][2:] or (1, 1)
    steps = (options.get(key, (1, 1)) for key in ("strides", "dilations"))
    size, stride, dilation = ((down, across) for down, across in (kernel, *steps))
    window, pads = Window(size, stride, dilation), list(options.get("pads", NO_PADS))
    for axis in (0, 1) if options.get("ceil_mode") else ():
        spare = shape[axis] + pads[axis] + pads[axis + 2] - window.reach(axis) - 1
        pads[axis + 2] += -spare % window.stride[axis]
    return window._replace(pads=tuple(np.add(pads, more).tolist()))


def pixels_under(source: Source, node: onnx.NodeProto) -> np.ndarray:
    """[window rows, window columns, taps down, taps across]: the input's pixels, by number.

    Padding has a number of its own, after the last pixel's.
    """
    rows, columns, _ = source.map_shape(node.input[0])
    numbers = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    return window_of(source, node).slide(numbers, numbers.size)


def filters_of(source: Source, node: onnx.NodeProto) -> np.ndarray:
    """A layer's or an average's weights, as [filters, rows, columns, channels of a group]."""
    if node.op_type in support.AVERAGES:
        window, channels = window_of(source, node), source.shapes[node.input[0]][1]
        each = 1 if node.op_type == "ReduceSum" else 1 / window.taps
        return np.full((channels, *window.kernel, 1), float(each))
    weights, options = source.constant(node.input[1]).astype(float), attributes(node)
    if node.op_type != "Conv":
        weights = (weights if options.get("transB") else weights.T)[..., None, None]
    return weights.transpose(0, 2, 3, 1) * options.get("alpha", 1)


def conv_options(window: Window, groups: int) -> dict:
    """Every attribute of an ONNX Conv. FINN does not know their defaults."""
    keys = "kernel_shape", "strides", "dilations", "pads"
    return dict(zip(keys, window, strict=True), group=groups)
