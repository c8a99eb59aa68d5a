"""Small questions about the nodes of a QONNX graph."""

from collections.abc import Sequence

import onnx
from onnx import helper

from irdc.hw.driver.errors import IrdcError

MULTI_BIT = ("Quant", "IntQuant")
QUANTISERS = (*MULTI_BIT, "BipolarQuant", "MultiThreshold")
CUSTOM = (*QUANTISERS, "DebugMarker", "MaxPoolNHWC", "Trunc")  # Those of QONNX that irdc reads.
CHANNELS_LAST = "qonnx.custom_op.channels_last"
PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
TO_FIRST, TO_LAST = [0, 3, 1, 2], [0, 2, 3, 1]  # Transposes that put the channels there.
ADDED = ":irdc"  # In the name of every tensor that irdc adds to a user's graph.

_MOST_NAMED = 200  # Of the nodes that share a fault.

Fault = tuple[onnx.NodeProto, str]


class UnsupportedError(IrdcError):
    """Nodes that the accelerator cannot run, with a line for each reason."""

    def __init__(self, node: onnx.NodeProto, reason: str, *more: Fault) -> None:
        self.faults = [(node, reason), *more]
        names: dict[str, list[str]] = {}
        for each, why in self.faults:
            names.setdefault(why, []).append(f"{each.name!r} ({each.op_type})")
        lines = [
            f"{', '.join(group[:_MOST_NAMED])}{', …' * (len(group) > _MOST_NAMED)}: {why}"
            for why, group in names.items()
        ]
        title = f"{len(self.faults)} unsupported layers:" if more else "unsupported layer"
        super().__init__(("\n  " if more else " ").join([title, *lines]))


def refuse(faults: Sequence[Fault]) -> None:
    if faults:
        raise UnsupportedError(*faults[0], *faults[1:])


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


def picture_input(graph: onnx.GraphProto) -> onnx.ValueInfoProto:
    """The one input that is not a weight."""
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [info for info in graph.input if info.name not in weights]
    if len(inputs) != 1 or len(inputs[0].type.tensor_type.shape.dim) != 4 or not graph.output:
        raise IrdcError("the network must take one picture, of shape [1, channels, height, width]")
    return inputs[0]


def is_channels_last(picture: onnx.ValueInfoProto) -> bool:
    _, first, _, last = (dim.dim_value for dim in picture.type.tensor_type.shape.dim)
    return last in (1, 3) and first not in (1, 3)


def opset(model: onnx.ModelProto) -> int:
    """The version of ONNX's standard operators."""
    return next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0)
