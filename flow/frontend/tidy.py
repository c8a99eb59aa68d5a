"""Leaves a QONNX graph with one input of batch size 1, no constant nodes, and known shapes."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from irdc.flow.frontend.nodes import (
    CHANNELS_LAST,
    CUSTOM,
    MULTI_BIT,
    QUANTISERS,
    UnsupportedError,
    attributes,
    opset,
    picture_input,
    refuse,
    shapes,
)
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.registers import MAX_SIDE

OPSETS = range(7, 26)
MAX_CONSTANT = 1 << 28  # Values that a node of constants may ask for.

_OPERANDS = {"BipolarQuant": 2, "MultiThreshold": 2, **dict.fromkeys(MULTI_BIT, 4)}
_NOT_FOLDED = "QuantizeLinear", "DequantizeLinear"  # They are a weight's quantiser.


def infer_shapes(model: onnx.ModelProto) -> None:
    """ONNX's own inference, on a copy in which custom nodes are identities and weights inputs."""
    graph = model.graph
    small = [tensor for tensor in graph.initializer if np.prod(tensor.dims) <= 8]
    large = [tensor for tensor in graph.initializer if np.prod(tensor.dims) > 8]
    skeleton = helper.make_graph(
        [
            helper.make_node("Identity", node.input[:1], node.output[:1]) if node.domain else node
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


def evaluate(node: onnx.NodeProto, feeds: dict[str, np.ndarray], version: int) -> list[np.ndarray]:
    """A standard node's results, by ONNX's reference implementation."""
    from onnx.reference import ReferenceEvaluator  # Slow, and irdc's own files never need it.

    grows = node.op_type in ("ConstantOfShape", "Expand", "Tile")
    if grows and np.prod(feeds[node.input[-1]], dtype=float) > MAX_CONSTANT:
        raise UnsupportedError(node, f"it asks for more than {MAX_CONSTANT:,} values")
    inputs, outputs = (
        list(map(helper.make_empty_tensor_value_info, names)) for names in (feeds, node.output)
    )
    try:
        graph = helper.make_graph([node], "node", inputs, outputs)
        results = ReferenceEvaluator(graph, opsets={"": version}).run(None, feeds)
    except Exception as error:  # It passes on whatever numpy raises.
        raise UnsupportedError(node, f"its operands do not suit it: {error}") from None
    return list(map(np.asarray, results))


def fold_constants(model: onnx.ModelProto) -> bool:
    """Replace what does not depend on the picture by its value. Weights keep their quantisers."""
    graph, known = model.graph, shapes(model)
    constants = {tensor.name: tensor for tensor in graph.initializer}
    kept, made = [], {}
    for node in graph.node:
        inputs, options = [name for name in node.input if name], attributes(node)
        if node.op_type == "Constant" and "value" in options:
            values = [numpy_helper.to_array(options["value"])]
        elif node.op_type == "Shape" and node.input[0] in known:
            sizes = known[node.input[0]][options.get("start") : options.get("end")]
            values = [np.array(sizes, np.int64)]
        elif node.domain or node.op_type in _NOT_FOLDED or not constants.keys() >= {*inputs}:
            kept.append(node)
            continue
        else:
            feeds = {name: numpy_helper.to_array(constants[name]) for name in inputs}
            values = evaluate(node, feeds, opset(model))
        for name, value in zip(node.output, values, strict=False):
            constants[name] = made[name] = numpy_helper.from_array(value, name)
    if len(kept) == len(graph.node):
        return False
    used = {name for node in kept for name in node.input}
    del graph.node[:]
    graph.node.extend(kept)
    graph.initializer.extend(tensor for name, tensor in made.items() if name in used)
    return True


def _starts_in_padding(pool: onnx.NodeProto, known: dict[str, tuple[int, ...]]) -> bool:
    """ONNX's shape inference counts such a window, and its runtime does not."""
    options = attributes(pool)
    sizes = known[pool.input[0]][2:], known[pool.output[0]][2:]
    axes = zip(*sizes, options.get("strides", (1, 1)), options.get("pads", (0, 0)), strict=False)
    return any((count - 1) * stride >= length + pad for length, count, stride, pad in axes)


def check(model: onnx.ModelProto) -> None:
    """Check what ONNX's own checker would if it knew QONNX, and keep only the picture as input."""
    graph = model.graph
    picture = picture_input(graph)
    if not all(0 < dim.dim_value <= MAX_SIDE for dim in picture.type.tensor_type.shape.dim[1:]):
        raise IrdcError(
            f"the picture's height and width must be fixed, and at most {MAX_SIDE}: "
            "set them with `irdc import --image-size`"
        )
    if opset(model) not in OPSETS:
        raise IrdcError(f"it has opset {opset(model)}; export it with {OPSETS[0]} to {OPSETS[-1]}")
    picture.type.tensor_type.shape.dim[0].dim_value = 1
    del graph.input[:]
    graph.input.append(picture)

    for tensor in graph.initializer:
        try:
            values = numpy_helper.to_array(tensor)
            finite = np.isfinite(values).all() or (values.size == 1 and not np.isnan(values).any())
        except (KeyError, TypeError, ValueError):
            finite = False
        if not finite:
            raise IrdcError(f"its constant {tensor.name!r} is damaged, or not finite")
    made = {"", *(each.name for each in (*graph.input, *graph.initializer))}
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": opset(model)}
    for index, node in enumerate(graph.node):
        node.name = node.name or f"{node.op_type}_{index}"
        if not node.output or not made.issuperset(node.input):
            raise UnsupportedError(node, "it has no output, or an input that no earlier node makes")
        made.update(node.output)
        if not node.domain:
            onnx.checker.check_node(node, context)
        elif node.op_type not in CUSTOM and node.domain != CHANNELS_LAST:
            raise UnsupportedError(node, "it is neither a standard operator nor a quantiser")
        options = {"narrow", "signed"} if node.op_type in MULTI_BIT else set()
        if node.op_type in QUANTISERS and not (
            len(node.input) == _OPERANDS[node.op_type] and options <= attributes(node).keys()
        ):
            raise UnsupportedError(node, "it lacks an operand or an attribute")


def settle(model: onnx.ModelProto) -> None:
    """Fold constants and infer shapes, each of which may let the other go further."""
    fold_constants(model)
    infer_shapes(model)
    while fold_constants(model):
        infer_shapes(model)


def _shape_fault(node: onnx.NodeProto, known: dict[str, tuple[int, ...]]) -> str | None:
    """What ONNX's shape inference lets through."""
    if not known.keys() >= {*node.input[:2], node.output[0]}:
        return None
    options = attributes(node)
    if node.op_type == "MaxPool" and _starts_in_padding(node, known):
        return "ceil_mode starts a window past the edge: turn it off"
    if node.op_type in ("Conv", "Gemm"):
        given, weights = (known[name] for name in node.input[:2])
        if node.op_type == "Conv":
            found, wanted = given[1], weights[1] * options.get("group", 1)
        else:
            found, wanted = given[not options.get("transA")], weights[options.get("transB", 0)]
        if found != wanted:
            return f"its weights are for {wanted} inputs, and it is given {found}"
    return None


def tidy(model: onnx.ModelProto) -> None:
    check(model)
    del model.graph.value_info[:]
    settle(model)
    known = shapes(model)
    refuse([(node, why) for node in model.graph.node if (why := _shape_fault(node, known))])
