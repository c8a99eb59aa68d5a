"""Small questions about the nodes of a QONNX graph."""

import onnx
from onnx import helper

from irdc.hw.driver.errors import IrdcError

MULTI_BIT = ("Quant", "IntQuant")
QUANTISERS = (*MULTI_BIT, "BipolarQuant")


class UnsupportedError(IrdcError):
    """A node that the accelerator cannot run."""

    def __init__(self, node: onnx.NodeProto, reason: str) -> None:
        super().__init__(f"unsupported layer {node.name!r} ({node.op_type}): {reason}")


def attributes(node: onnx.NodeProto) -> dict:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def shapes(model: onnx.ModelProto) -> dict[str, tuple[int, ...]]:
    """The tensors whose every dimension is known."""
    graph = model.graph
    found = {
        info.name: tuple(dim.dim_value for dim in info.type.tensor_type.shape.dim)
        for info in (*graph.input, *graph.value_info, *graph.output)
        if info.type.tensor_type.HasField("shape")
    }
    found |= {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    return {name: shape for name, shape in found.items() if all(shape)}
