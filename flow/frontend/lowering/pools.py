"""Max pools, averages and sums."""

from collections.abc import Callable

import numpy as np
import onnx

from irdc.flow.dataflow.units import Layer, Pool, TapMax
from irdc.flow.dataflow.units.arithmetic import ceil_div
from irdc.flow.dataflow.units.pool import ABS_MAX, MAX, SUM
from irdc.flow.frontend.lowering.chain import NO_PADS, Chain, Constants, Value, require
from irdc.flow.frontend.lowering.products import slide
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import UnsupportedError, attributes


def _tiles(options: dict) -> bool:
    """Whether the windows meet edge to edge."""
    plain = not any(options.get("pads", ())) and max(options.get("dilations", [1])) == 1
    return plain and options.get("strides", [1, 1]) == options["kernel_shape"]


def max_pool(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    options = attributes(node)
    size, ceil = options["kernel_shape"], bool(options.get("ceil_mode", 0))
    chain.make_rising()
    if _tiles(options):
        return chain.append(Pool, size=tuple(size), ceil=ceil)

    stride, dilation = options.get("strides", (1, 1)), options.get("dilations", (1, 1))
    pads = list(options.get("pads", NO_PADS))
    for axis in (0, 1) if ceil else ():  # The last window may reach past the padding.
        filled, span = chain.shape[axis] + pads[axis], (size[axis] - 1) * dilation[axis] + 1
        steps = ceil_div(filled + pads[axis + 2] - span, stride[axis])
        pads[axis + 2] = max(steps * stride[axis] + span - filled, 0)
    chain.pads = tuple(pads)
    slide(chain, size, stride, dilation, least=True)
    chain.append(TapMax, taps=size[0] * size[1])


def _add_up(chain: Chain, size: tuple[int, int], average: bool) -> None:
    chain.require_linear()
    chain.append(Pool, size=size, ceil=False, rule=SUM)
    terms = size[0] * size[1]
    if average:
        chain.gain = chain.gain / terms
    else:
        chain.bias = chain.bias * terms


def average_pool(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    options = attributes(node)
    rows, columns = options["kernel_shape"]
    whole = (rows, columns) == chain.shape[:2] and not any(options.get("pads", ()))
    require(
        whole or (_tiles(options) and not options.get("ceil_mode", 0)),
        "its stride must equal its size, with no padding or ceil_mode",
    )
    _add_up(chain, (rows, columns), average=True)


def whole_frame(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    if node.op_type != "GlobalAveragePool":
        axes = constants[node.input[1]] if len(node.input) > 1 else attributes(node).get("axes", ())
        require(sorted(np.mod(axes, 4)) == [2, 3], "it may only reduce the rows and the columns")
    _add_up(chain, chain.shape[:2], average=node.op_type != "ReduceSum")


def match_abs_max(
    source: Source, where: onnx.NodeProto
) -> tuple[Callable[[Value], Layer], list[onnx.NodeProto]]:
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
    if not (wired and alike and _tiles(options)):
        raise refusal

    def make(value: Value) -> Layer:
        return Pool(
            origin=where.name,
            inputs=(value.stream,),
            outputs=(where.output[0],),
            shape=value.shape,
            in_type=value.kind,
            size=tuple(options["kernel_shape"]),
            ceil=bool(options.get("ceil_mode", 0)),
            rule=ABS_MAX if value.kind.signed else MAX,
        )

    return make, members
