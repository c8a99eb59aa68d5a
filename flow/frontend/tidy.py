"""Puts a QONNX graph in the form that the other steps assume."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from irdc.flow.frontend.nodes import MULTI_BIT, QUANTISERS, UnsupportedError, attributes, shapes
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.registers import MAX_SIDE

OPSETS = range(7, 26)


def _infer_shapes(model: onnx.ModelProto) -> None:
    """ONNX's own inference, on a copy in which quantisers are identities and weights are inputs."""
    graph = model.graph
    small = [tensor for tensor in graph.initializer if np.prod(tensor.dims) <= 8]
    large = [tensor for tensor in graph.initializer if np.prod(tensor.dims) > 8]
    skeleton = helper.make_graph(
        [
            helper.make_node("Identity", node.input[:1], node.output)
            if node.op_type in QUANTISERS
            else node
            for node in graph.node
        ],
        graph.name,
        [
            *graph.input,
            *(helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in large),
        ],
        [],
        small,
    )
    inferred = onnx.shape_inference.infer_shapes(
        helper.make_model(skeleton, opset_imports=model.opset_import), strict_mode=True
    )
    infos = {info.name: info for info in inferred.graph.value_info}
    for output in graph.output:
        output.CopyFrom(infos.pop(output.name, output))
    del graph.value_info[:]
    graph.value_info.extend(infos.values())


def _fold_constants(model: onnx.ModelProto) -> bool:
    """Replace what does not depend on the picture by its value. Weights keep their quantisers."""
    graph, known = model.graph, shapes(model)
    constants = {tensor.name: tensor for tensor in graph.initializer}
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    kept = []
    for node in graph.node:
        if node.op_type == "Shape" and not node.attribute and node.input[0] in known:
            values = [np.array(known[node.input[0]], np.int64)]
        elif node.domain == "" and all(name in constants for name in node.input if name):
            from onnx.reference import ReferenceEvaluator  # Slow, and a tidy file never needs it.

            feeds = {name: numpy_helper.to_array(constants[name]) for name in node.input if name}
            values = list(map(np.asarray, ReferenceEvaluator(node, opsets=opsets).run(None, feeds)))
        else:
            kept.append(node)
            continue
        constants |= zip(
            node.output, map(numpy_helper.from_array, values, node.output), strict=True
        )
    if len(kept) == len(graph.node):
        return False
    used = {name for node in kept for name in node.input}
    tensors = [tensor for name, tensor in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(kept, graph.name, graph.input, graph.output, tensors))
    return True


def _starts_in_padding(pool: onnx.NodeProto, known: dict[str, tuple[int, ...]]) -> bool:
    """ONNX's shape inference counts such a window, and its runtime does not."""
    options = attributes(pool)
    sizes = known[pool.input[0]][2:], known[pool.output[0]][2:]
    axes = zip(*sizes, options.get("strides", (1, 1)), options.get("pads", (0, 0)), strict=False)
    return any((count - 1) * stride >= length + pad for length, count, stride, pad in axes)


def _check(model: onnx.ModelProto) -> None:
    """What ONNX's own checker would, if it knew QONNX's operators."""
    graph = model.graph
    opset = next((each.version for each in model.opset_import if not each.domain), 0)
    if opset not in OPSETS:
        raise IrdcError(f"it has opset {opset}; export it with {OPSETS[0]} to {OPSETS[-1]}")
    for tensor in graph.initializer:
        try:
            finite = np.isfinite(numpy_helper.to_array(tensor)).all()
        except (TypeError, ValueError):
            finite = False
        if not finite:
            raise IrdcError(f"its constant {tensor.name!r} is damaged, or not finite")
    made = {"", *(each.name for each in (*graph.input, *graph.initializer))}
    for node in graph.node:
        if not node.output or not made.issuperset(node.input):
            raise UnsupportedError(node, "it has no output, or an input that no earlier node makes")
        made.update(node.output)
        if node.op_type in QUANTISERS:
            operands, options = (
                (4, {"narrow", "signed"}) if node.op_type in MULTI_BIT else (2, set())
            )
            if len(node.input) != operands or not options <= attributes(node).keys():
                raise UnsupportedError(node, "it lacks an operand or an attribute")


def tidy(model: onnx.ModelProto) -> None:
    """Leave one input of batch size 1, no constant nodes, and a shape on every tensor."""
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    images = [info for info in graph.input if info.name not in weights]
    dims = images[0].type.tensor_type.shape.dim if len(images) == 1 else []
    if len(dims) != 4 or not graph.output:
        raise IrdcError("the network must take one picture, of shape [1, channels, height, width]")
    if not all(0 < dim.dim_value <= MAX_SIDE for dim in dims[2:]):
        raise IrdcError(f"the picture's height and width must be fixed, and at most {MAX_SIDE}")
    dims[0].dim_value = 1
    del graph.input[:]
    graph.input.extend(images)
    for index, node in enumerate(graph.node):
        node.name = node.name or f"{node.op_type}_{index}"

    _check(model)
    _fold_constants(model)
    _infer_shapes(model)
    while _fold_constants(model):
        _infer_shapes(model)
    known = shapes(model)
    for node in graph.node:
        if node.output[0] not in known:
            raise UnsupportedError(node, "the shape of its output cannot be worked out")
        if node.op_type == "MaxPool" and _starts_in_padding(node, known):
            raise UnsupportedError(node, "ceil_mode starts a window past the edge: turn it off")
