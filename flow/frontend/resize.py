"""Gives a convolutional network another picture size, with the weights that it has."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper

from irdc.flow.frontend import foreign, format_1, gates, logits, qonnx_file
from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.foreign import Description
from irdc.flow.frontend.forms.channels_last import NCHW
from irdc.flow.frontend.nodes import is_channels_last, picture_input
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.tidy import tidy
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops.dynamic_scale import BYTE, DynamicScale
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER, YOLOS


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


def _sides(graph: onnx.GraphProto) -> list[onnx.TensorShapeProto.Dimension]:
    """The input's height and width. One that the exporter left open has the value 0."""
    picture = picture_input(graph)
    first = 1 if is_channels_last(picture) else 2
    return picture.type.tensor_type.shape.dim[first : first + 2]


def _set_size(graph: onnx.GraphProto, height: int, width: int) -> None:
    for node in graph.node:
        if node.op_type == "ReduceSum":  # The constant that makes it a mean would now be wrong.
            raise IrdcError(f"the layer {node.name!r} was made for one picture size")
    rows, columns = _sides(graph)
    rows.dim_value, columns.dim_value = height, width
    del graph.value_info[:]
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")


@contextmanager
def _blaming(height: int, width: int) -> Iterator[None]:
    """For a network that works at its own size."""
    try:
        yield
    except (IrdcError, ValueError, onnx.shape_inference.InferenceError) as error:
        raise IrdcError(
            f"it cannot take {height}x{width}: {str(error).splitlines()[0]}\n"
            "Most networks need multiples of 32, and a linear layer or a reshape fixes the size"
        ) from None


def _resize_export(model: onnx.ModelProto, height: int, width: int) -> None:
    spec, lifted = qonnx_file.spec_of(model), _lift_gates(model)
    _set_size(model.graph, height, width)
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


def _drop_decoding(model: onnx.ModelProto, source: Source, description: Description) -> Description:
    """A YOLO's own decoding holds the size of each map. Only its anchors are still needed."""
    graph, maps = model.graph, logits.find(source, description.head)
    heads = foreign.describe_head(source, maps, description)
    picture, editor = picture_input(graph), Editor(model)
    editor.nodes += graph.node
    editor.finish([name.removesuffix(NCHW) for parts in maps for name in parts])
    for output in graph.output:
        output.type.tensor_type.elem_type = TensorProto.FLOAT
    kept = {picture.name, *(tensor.name for tensor in graph.initializer)}
    for info in [info for info in graph.input if info.name not in kept]:
        graph.input.remove(info)
    return msgspec.structs.replace(description, anchors=sum((head.anchors for head in heads), ()))


def resize_foreign(
    model: onnx.ModelProto, description: Description, height: int, width: int
) -> Description:
    """Change a file from elsewhere in place, and give its description at the new size."""
    own = [side.dim_value for side in _sides(model.graph)]
    if not all(own):
        _set_size(model.graph, height, width)
    elif own != [height, width]:
        source = foreign.prepare(deepcopy(model))
        if description.head in YOLOS:
            description = _drop_decoding(model, source, description)
        with _blaming(height, width):
            _set_size(model.graph, height, width)
            foreign.prepare(deepcopy(model))
    return description


def resize(model: onnx.ModelProto, height: int, width: int) -> None:
    """Change a model in place. Strides and anchors keep their pixels, as receptive fields do."""
    spec = qonnx_file.spec_of(qonnx_file.accelerated(deepcopy(model)))
    if (spec.height, spec.width) == (height, width):
        return
    if qonnx_file.is_export(model):
        with _blaming(height, width):
            _resize_export(model, height, width)
    else:
        description = resize_foreign(model, qonnx_file.description_of(model), height, width)
        qonnx_file.record_description(model, description)
        with _blaming(height, width):
            qonnx_file.accelerated(deepcopy(model))
