"""Runs a tidy QONNX graph in ONNX Runtime, with its quantisers written as standard operators."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.integer_conv import add_in_bytes
from irdc.flow.frontend.nodes import MULTI_BIT, UnsupportedError, attributes
from irdc.flow.frontend.source import Source
from irdc.hw.driver.errors import IrdcError

# They would multiply the weights by the gains, and so round otherwise than the file does.
_FUSIONS = ["ConvAddFusion", "ConvBNFusion", "ConvMulFusion"]


def _quant(source: Source, editor: Editor, node: onnx.NodeProto) -> str:
    quantiser, value = source.quantiser(node), node.input[0]
    scaled, shifted = (quantiser.scale != 1).any(), quantiser.zero.any()
    value = editor.add("Div", value, quantiser.scale) if scaled else value
    value = editor.add("Add", value, quantiser.zero) if shifted else value
    value = editor.add("Clip", editor.add(quantiser.rounding, value), quantiser.low, quantiser.high)
    value = editor.add("Sub", value, quantiser.zero) if shifted else value
    return editor.add("Mul", value, quantiser.scale) if scaled else value


def _sign(source: Source, editor: Editor, node: onnx.NodeProto) -> str:
    """sign(0) is +1, so go through the floor, which makes every negative value −1 or less."""
    below = editor.add("Clip", editor.add("Floor", node.input[0]), -1, 0)
    signs = editor.add("Add", editor.add("Mul", below, 2), 1)
    scale = source.constants[node.input[1]]
    return editor.add("Mul", signs, scale) if (scale != 1).any() else signs


def _multi_threshold(source: Source, editor: Editor, node: onnx.NodeProto) -> str:
    """Count the thresholds that a value reaches, by a binary search in its channel's row."""
    thresholds, options = np.sort(source.constant(node.input[1])), attributes(node)
    size = 1 << thresholds.shape[1].bit_length()
    rows = np.pad(thresholds, ((0, 0), (0, size - thresholds.shape[1])), constant_values=np.inf)
    shape = source.shapes[node.input[0]]
    starts = size * np.arange(len(rows), dtype=np.float32).reshape(-1, *[1] * (len(shape) - 2))
    table, place = editor.operand(rows.ravel()), editor.operand(starts)
    while size := size // 2:
        probe = editor.add("Cast", editor.add("Add", place, size - 1), to=TensorProto.INT32)
        reached = editor.add("GreaterOrEqual", node.input[0], editor.add("Gather", table, probe))
        place = editor.add("Where", reached, editor.add("Add", place, size), place)
    count = editor.add("Mul", editor.add("Sub", place, starts), options.get("out_scale", 1))
    return editor.add("Add", count, options.get("out_bias", 0))


_REWRITES = {
    "BipolarQuant": _sign,
    "Conv": add_in_bytes,
    "MultiThreshold": _multi_threshold,
    **dict.fromkeys(MULTI_BIT, _quant),
}


def session(
    source: Source, inputs: Sequence[str], outputs: Sequence[str]
) -> onnxruntime.InferenceSession:
    """For the part of the graph between any of its tensors."""
    whole = source.model
    infos = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, source.shapes.get(name))
        for name in inputs
    ]
    graph = helper.make_graph([], "irdc", infos, [])
    model = helper.make_model(graph, opset_imports=whole.opset_import, ir_version=whole.ir_version)
    needed, nodes = set(outputs), []
    for node in reversed(whole.graph.node):
        if not needed.isdisjoint(node.output) and node.output[0] not in inputs:
            needed.update(node.input)
            nodes.append(node)
    model.graph.node.extend(reversed(nodes))
    model.graph.initializer.extend(each for each in whole.graph.initializer if each.name in needed)

    editor = Editor(model)
    for node in reversed(nodes):
        if node.op_type in _REWRITES and (value := _REWRITES[node.op_type](source, editor, node)):
            editor.add("Identity", value, output=node.output[0])
        elif node.domain:
            raise UnsupportedError(node, "it is neither a standard operator nor a quantiser")
        else:
            editor.nodes.append(node)
    for index, node in enumerate(editor.nodes):
        editor.nodes[index] = helper.make_node(node.op_type, node.input, node.output)
        editor.nodes[index].attribute.extend(node.attribute)  # ONNX Runtime wants no name twice.
    editor.finish(outputs)

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, disabled_optimizers=_FUSIONS
        )
    except Exception as error:  # Its errors have no base class of their own.
        raise IrdcError(f"ONNX Runtime refuses the model: {str(error).splitlines()[0]}") from None


def run_part(
    source: Source, feeds: Mapping[str, np.ndarray], outputs: Sequence[str]
) -> list[np.ndarray]:
    return session(source, list(feeds), outputs).run(None, feeds)
