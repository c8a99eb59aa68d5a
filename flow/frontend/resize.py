"""Gives a convolutional network another picture size, with the weights that it has."""

import math
from copy import deepcopy
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper

from irdc.flow.frontend import format_1, gates, qonnx_file
from irdc.flow.frontend.nodes import is_channels_last, picture_input
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.tidy import tidy
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops.dynamic_scale import BYTE, DynamicScale
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER


def _input_of(node: onnx.NodeProto, source: Source) -> Tensor:
    return Tensor(node.input[0], source.map_shape(node.input[0]), BYTE)


def _for_input(gate: DynamicScale, tensor: Tensor) -> DynamicScale:
    """A gate's mean divides by a power of two, and its channel kernel takes up the difference."""
    growth = tensor.pixels / gate.input.pixels
    mean_shift = max(gate.mean_shift + round(math.log2(growth)), 1)
    kernel = np.multiply(gate.channel_kernel, 2.0 ** (mean_shift - gate.mean_shift) / growth)
    spare_bits = math.floor(math.log2((BYTE.high + 0.49) / max(np.abs(kernel).max(), 1)))
    channel_shift = max(gate.channel_shift + min(spare_bits, 1), 1)
    kernel = np.rint(kernel * 2.0 ** (channel_shift - gate.channel_shift))
    return replace(
        gate,
        inputs=(tensor,),
        mean_shift=mean_shift,
        channel_kernel=tuple(kernel.clip(-BYTE.high, BYTE.high).astype(int).tolist()),
        channel_shift=channel_shift,
    )


def _lift_gates(model: onnx.ModelProto) -> dict[str, DynamicScale]:
    """Put an identity in each gate's place, since its node holds its size."""
    source, lifted, nodes = Source(format_1.with_whole_gates(model)), {}, []
    needed = source.ancestors(source.outputs)
    for node in source.model.graph.node:
        if gates.is_gate(node):
            gate = gates.operator(node, _input_of(node, source), 1)
            assert isinstance(gate, DynamicScale)
            lifted[gate.name] = gate
            nodes.append(helper.make_node("Identity", node.input, node.output, node.name))
        elif node.output[0] in needed:
            nodes.append(node)
    graph = model.graph
    constants = [tensor for tensor in graph.initializer if tensor.name in needed]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, constants))
    return lifted


def set_size(graph: onnx.GraphProto, height: int, width: int) -> None:
    for node in graph.node:
        if node.op_type == "ReduceSum":  # The constant that makes it a mean would now be wrong.
            raise IrdcError(f"the layer {node.name!r} was made for one picture size")
    picture = picture_input(graph)
    first = 1 if is_channels_last(picture) else 2
    rows, columns = picture.type.tensor_type.shape.dim[first : first + 2]
    rows.dim_value, columns.dim_value = height, width
    del graph.value_info[:]
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")


def _resize_export(model: onnx.ModelProto, height: int, width: int) -> None:
    spec, lifted = qonnx_file.spec_of(model), _lift_gates(model)
    set_size(model.graph, height, width)
    tidy(model)
    source = Source(model)
    for node in model.graph.node:
        if gate := lifted.get(node.output[0]):
            node.CopyFrom(gates.node(_for_input(gate, _input_of(node, source))))
    grids = [source.map_shape(name)[:2] for name in source.outputs]
    if spec.kind == CLASSIFIER and grids != [(1, 1)]:
        raise IrdcError("this classifier takes one picture size only")
    heads = tuple(
        replace(head, rows=rows, columns=columns)
        for head, (rows, columns) in zip(spec.heads, grids, strict=True)
    )
    qonnx_file.describe(model, replace(spec, height=height, width=width, heads=heads), None)


def resize(model: onnx.ModelProto, height: int, width: int) -> None:
    """Change a model in place. Strides and anchors keep their pixels, as receptive fields do."""
    spec = qonnx_file.spec_of(qonnx_file.accelerated(deepcopy(model)))
    if (spec.height, spec.width) == (height, width):
        return
    try:
        if qonnx_file.is_export(model):
            _resize_export(model, height, width)
        else:
            set_size(model.graph, height, width)
            qonnx_file.accelerated(deepcopy(model))
    except (IrdcError, ValueError, onnx.shape_inference.InferenceError) as error:
        raise IrdcError(
            f"it cannot take {height}x{width}: {str(error).splitlines()[0]}\n"
            "Most networks need multiples of 32, and a linear layer or a reshape fixes the size"
        ) from None
