"""Max pools, averages and sums."""

from collections.abc import Callable

import numpy as np
import onnx

from irdc.flow.frontend.lowering.segment import Constants, Segment, Value, require
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import UnsupportedError, attributes
from irdc.flow.graph import Operator, Shape
from irdc.flow.graph.ops.pool import ABS_MAX, MAX, SUM, Pool
from irdc.flow.graph.window import NO_PADS, Window


def _window(options: dict, shape: Shape) -> Window:
    """With `ceil_mode`, the last window on an axis may reach past the padding."""
    pairs = options["kernel_shape"], *(options.get(key, (1, 1)) for key in ("strides", "dilations"))
    window, pads = Window(*map(tuple, pairs)), list(options.get("pads", NO_PADS))
    for axis in (0, 1) if options.get("ceil_mode") else ():
        spare = shape[axis] + pads[axis] + pads[axis + 2] - window.reach(axis) - 1
        pads[axis + 2] += -spare % window.stride[axis]
    return window._replace(pads=tuple(pads))


def max_pool(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    segment.make_rising()
    segment.append(Pool, rule=MAX, window=_window(attributes(node), segment.tensor.shape))


def _add_up(segment: Segment, window: Window, average: bool) -> None:
    segment.require_linear()
    segment.append(Pool, rule=SUM, window=window)
    if average:
        segment.gain = segment.gain / window.taps
    else:
        segment.bias = segment.bias * window.taps


def average_pool(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    window = _window(attributes(node), segment.tensor.shape)
    require(window.pads == NO_PADS, "it can have no padding or ceil_mode")
    _add_up(segment, window, average=True)


def whole_frame(segment: Segment, node: onnx.NodeProto, constants: Constants) -> None:
    if node.op_type != "GlobalAveragePool":
        axes = constants[node.input[1]] if len(node.input) > 1 else attributes(node).get("axes", ())
        require(sorted(np.mod(axes, 4)) == [2, 3], "it may only reduce the rows and the columns")
    _add_up(segment, Window(segment.tensor.shape[:2]), average=node.op_type != "ReduceSum")


def match_abs_max(
    source: Source, where: onnx.NodeProto
) -> tuple[Callable[[Value], Operator], list[onnx.NodeProto]]:
    """How to make the pool that ends at `where` from its input, and the nodes it stands for."""
    refusal = UnsupportedError(
        where, "it may only be Abs-MaxPooling: where(max(x) >= max(-x), max(x), -max(-x))"
    )

    def maker(name: str, op_type: str) -> onnx.NodeProto:
        node = source.producers.get(name)
        if node is None or node.op_type != op_type:
            raise refusal
        return node

    test, highest, lowest = map(maker, where.input, ("GreaterOrEqual", "MaxPool", "Neg"))
    deepest = maker(lowest.input[0], "MaxPool")
    negated, options = maker(deepest.input[0], "Neg"), attributes(highest)
    members = [negated, deepest, lowest, highest, test, where]
    wired = list(test.input) == [highest.output[0], deepest.output[0]]
    alike = negated.input[0] == highest.input[0] and options == attributes(deepest)
    if not (wired and alike):
        raise refusal

    def make(value: Value) -> Operator:
        return Pool(
            name=where.output[0],
            inputs=(value.tensor,),
            origin=where.name,
            rule=ABS_MAX if value.tensor.type.signed else MAX,
            window=_window(options, value.tensor.shape),
        )

    return make, members
