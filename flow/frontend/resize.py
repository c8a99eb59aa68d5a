"""Gives a convolutional network another picture size, with the weights that it has."""

from dataclasses import replace

import onnx

from irdc.flow.frontend.nodes import QUANTISERS, shapes
from irdc.flow.frontend.tidy import tidy
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER, Spec


class FixedSizeError(IrdcError):
    """The graph's constants were computed for one picture size."""


def _check_free(model: onnx.ModelProto) -> None:
    """A sum over the picture becomes a mean through a constant, which would now be wrong."""
    for node in model.graph.node:
        if node.op_type == "ReduceSum" or (node.domain and node.op_type not in QUANTISERS):
            raise FixedSizeError(
                f"its layer {node.name!r} was made for one picture size: "
                "give the training run, or export the network at the new size"
            )


def resize(model: onnx.ModelProto, height: int, width: int) -> None:
    """Change a model in place. Strides and anchors keep their pixels, as receptive fields do."""
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    image = next(info for info in graph.input if info.name not in weights)
    rows, columns = image.type.tensor_type.shape.dim[-2:]
    if (rows.dim_value, columns.dim_value) == (height, width):
        return
    _check_free(model)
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
    grids = [(*known[output.name], 1, 1)[2:4] for output in graph.output]
    for note in model.metadata_props:
        if note.key == "irdc.spec":
            spec = Spec.from_json(note.value)
            if spec.kind == CLASSIFIER and grids != [(1, 1)]:
                raise FixedSizeError("this classifier was made for one picture size")
            heads = tuple(
                replace(head, rows=grid[0], columns=grid[1])
                for head, grid in zip(spec.heads, grids, strict=True)
            )
            note.value = replace(spec, height=height, width=width, heads=heads).to_json()
