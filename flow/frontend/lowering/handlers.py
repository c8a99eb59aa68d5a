"""For each of the file's operators that does not round, the value that it gives."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx

from irdc.flow.frontend import support
from irdc.flow.frontend.lowering import finn_steps, moves, products
from irdc.flow.frontend.lowering.builder import Builder
from irdc.flow.frontend.lowering.values import Value
from irdc.flow.frontend.nodes import attributes
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.windows import padding, window_of
from irdc.flow.graph import Shape, rewrites
from irdc.flow.graph.ops.blocks import SpaceToDepth
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.lookup import Lookup
from irdc.flow.graph.ops.pool import MAX, Pool
from irdc.flow.graph.ops.upsample import Upsample
from irdc.flow.graph.window import Window

Handler = Callable[[Source, Builder, onnx.NodeProto, Sequence[Value]], Value]


def transposed(
    builder: Builder, value: Value, layer: finn_steps.Layer, slid: Window, groups: int, shape: Shape
) -> Value:
    """A convolution that gives a block of pixels for each of its own, which are then spread out."""
    tensor = value.terms[0].tensor
    weights = rewrites.dense(
        Conv(name="", inputs=(tensor,), weights=layer.weights, groups=groups)
    ).weights
    conv, _, *crop = rewrites.transposed_conv(
        "",
        tensor,
        weights,
        size=shape[:2],
        stride=slid.stride,
        dilation=slid.dilation,
        pads=slid.pads[:2],
    )
    assert isinstance(conv, Conv)
    value = moves.depth_to_space(
        builder, products.convolve(builder, value, conv.weights, conv.window), slid.stride
    )
    for each in crop:
        assert isinstance(each, Pool)
        value = moves.moved(builder, value, Pool, rule=MAX, window=each.window)
    return value


def _sum(source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]) -> Value:
    return Value(values[0].terms + values[1].affine(-1 if node.op_type == "Sub" else 1).terms)


def _concat(
    source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]
) -> Value:
    return moves.concat(builder, values)


def _gather(
    source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]
) -> Value:
    if support.is_lookup(source, node):
        index, table = values[0].terms[0].tensor, source.constants[node.input[0]].astype(np.int64)
        return Value.of(
            builder.add(Lookup, index, table=table[np.arange(index.low, index.high + 1)])
        )
    channels = source.constants[node.input[1]] % source.shapes[node.input[0]][1]
    return moves.gather(builder, values[0], channels)


def _cast(source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]) -> Value:
    return values[0]


def _reshape(
    source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]
) -> Value:
    return Value(values[0].terms, flat=values[0].terms[0].tensor.pixels > 1)


def _resize(
    source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]
) -> Value:
    before, after = (source.map_shape(name) for name in (node.input[0], node.output[0]))
    factor = after[0] // before[0], after[1] // before[1]
    return (
        values[0] if factor == (1, 1) else moves.moved(builder, values[0], Upsample, factor=factor)
    )


def _blocks(
    source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]
) -> Value:
    block = (attributes(node)["blocksize"],) * 2
    if node.op_type == "SpaceToDepth":
        return moves.moved(builder, values[0], SpaceToDepth, block=block)
    return moves.depth_to_space(builder, values[0], block)


def _pad(source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]) -> Value:
    return moves.pad(builder, values[0], *padding(source, node))


def _pool(source: Source, builder: Builder, node: onnx.NodeProto, values: Sequence[Value]) -> Value:
    slid = window_of(source, node)
    if "Max" in node.op_type:
        return moves.max_pool(builder, values[0], slid, MAX)
    sums = moves.sum_pool(builder, values[0], slid)
    return sums if node.op_type == "ReduceSum" else sums.affine(1 / slid.taps)


HANDLERS: Mapping[str, Handler] = {
    **dict.fromkeys(support.POOLS, _pool),
    "Add": _sum,
    "Cast": _cast,
    "Concat": _concat,
    "DepthToSpace": _blocks,
    "Gather": _gather,
    "Pad": _pad,
    "Reshape": _reshape,
    "Resize": _resize,
    "SpaceToDepth": _blocks,
    "Sub": _sum,
}
