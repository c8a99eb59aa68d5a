"""Gives a convolutional network another picture size, with the weights that it has."""

import math
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper

from irdc.flow.frontend import gates
from irdc.flow.frontend.nodes import shapes
from irdc.flow.frontend.tidy import tidy
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops.dynamic_scale import BYTE, DynamicScale
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER, Spec


def _input_of(node: onnx.NodeProto, known: dict[str, tuple[int, ...]]) -> Tensor:
    _, channels, rows, columns = known[node.input[0]]
    return Tensor(node.input[0], (rows, columns, channels), BYTE)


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
    known, lifted = shapes(model), {}
    for node in filter(gates.is_gate, model.graph.node):
        gate = gates.operator(node, _input_of(node, known), 1)
        assert isinstance(gate, DynamicScale)
        lifted[gate.name] = gate
        node.CopyFrom(helper.make_node("Identity", node.input, node.output, node.name))
    return lifted


def _resize_spec(model: onnx.ModelProto, height: int, width: int) -> None:
    known = shapes(model)
    grids = [(*known[output.name], 1, 1)[2:4] for output in model.graph.output]
    for note in model.metadata_props:
        if note.key == "irdc.spec":
            spec = Spec.from_json(note.value)
            if spec.kind == CLASSIFIER and grids != [(1, 1)]:
                raise IrdcError("this classifier takes one picture size only")
            heads = tuple(
                replace(head, rows=grid[0], columns=grid[1])
                for head, grid in zip(spec.heads, grids, strict=True)
            )
            note.value = replace(spec, height=height, width=width, heads=heads).to_json()


def resize(model: onnx.ModelProto, height: int, width: int) -> None:
    """Change a model in place. Strides and anchors keep their pixels, as receptive fields do."""
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    image = next(info for info in graph.input if info.name not in weights)
    rows, columns = image.type.tensor_type.shape.dim[-2:]
    if (rows.dim_value, columns.dim_value) == (height, width):
        return
    lifted = _lift_gates(model)
    for node in graph.node:
        if node.op_type == "ReduceSum":  # The constant that makes it a mean would now be wrong.
            raise IrdcError(f"its layer {node.name!r} was made for one picture size")
    rows.dim_value, columns.dim_value = height, width
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    try:
        tidy(model)
    except onnx.shape_inference.InferenceError:
        raise IrdcError(
            f"its layers do not fit together at {height}x{width}: try multiples of 32, "
            "unless it has a linear layer, which takes one size only"
        ) from None
    known = shapes(model)
    for node in model.graph.node:
        if gate := lifted.get(node.output[0]):
            node.CopyFrom(gates.node(_for_input(gate, _input_of(node, known))))
    _resize_spec(model, height, width)
