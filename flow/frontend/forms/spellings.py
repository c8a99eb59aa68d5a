"""Operators that are other operators by another name, or with their operands given another way."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from irdc.flow.frontend.editor import Editor, Operand, indices
from irdc.flow.frontend.nodes import MULTI_BIT, PRODUCTS, attributes
from irdc.flow.frontend.quantiser import limits
from irdc.flow.frontend.source import Source
from irdc.flow.graph.form import QONNX
from irdc.flow.graph.ops.conv import WEIGHT

Rule = Callable[[Source, Editor, onnx.NodeProto], object]

_EXACT = limits(24, signed=True)  # The integers that float32 holds.
_WEIGHT_QUANTISERS = *MULTI_BIT, "BipolarQuant"


def _replace(
    editor: Editor, node: onnx.NodeProto, op_type: str, *operands: Operand, **more: Any
) -> str:
    return editor.add(op_type, node.input[0], *operands, output=node.output[0], **more)


def _identity(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    return _replace(editor, node, "Identity")


def _cast(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    whole = source.made_by(node.input[0]) in ("ArgMax", "Cast", "TopK", "QuantizeLinear")
    to_float = attributes(node)["to"] == TensorProto.FLOAT
    return to_float and not whole and _replace(editor, node, "Identity")


def _reshape(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    return _replace(editor, node, "Reshape", indices(*source.shapes[node.output[0]]))


def _split(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    axis, start = attributes(node).get("axis", 0), 0
    for name in node.output:
        cut = start, (start := start + source.shapes[name][axis]), axis, 1
        editor.add("Slice", node.input[0], *map(indices, cut), output=name)
    return True


def _slice(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    """Give it its optional axes and steps."""
    count, (axes, steps) = source.shapes[node.input[1]][0], [*node.input[3:], "", ""][:2]
    given = axes or indices(*range(count)), steps or indices(*[1] * count)
    return _replace(editor, node, "Slice", *node.input[1:3], *given)


def _clip(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    """Give it both its limits."""
    (low, high), widest = [*node.input[1:], "", ""][:2], np.finfo(np.float32).max
    return _replace(editor, node, "Clip", low or -widest, high or widest)


def _sum(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    total, *others = node.input
    for name in others:
        total = editor.add("Add", total, name)
    return editor.add("Identity", total, output=node.output[0])


def _pad(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    """Give it pads for every axis, and its value."""
    given, axes = source.constants[node.input[1]], source.operand(node, 3)
    pads = np.zeros((2, len(source.shapes[node.input[0]])), np.int64)
    pads[:, slice(None) if axes is None else axes] = given.reshape(2, -1)
    value = [*node.input, ""][2] or 0
    return _replace(editor, node, "Pad", pads.ravel(), value, **attributes(node))


def _mish(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    return _replace(editor, node, "Mul", editor.add("Tanh", editor.add("Softplus", node.input[0])))


def _gelu(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    x = node.input[0]
    if attributes(node).get("approximate") == b"tanh":
        cubic = editor.add("Add", x, editor.add("Mul", editor.add("Pow", x, 3), 0.044715))
        curve = editor.add("Tanh", editor.add("Mul", cubic, np.sqrt(2 / np.pi)))
    else:
        curve = editor.add("Erf", editor.add("Div", x, np.sqrt(2)))
    return _replace(editor, node, "Mul", editor.add("Mul", editor.add("Add", curve, 1), 0.5))


def _quant(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    """With one signed bit, it gives ±scale."""
    options, bits, zero = attributes(node), source.operand(node, 3), source.operand(node, 2)
    one_bit = bits is not None and bits.ravel().tolist() == [1]
    if options["signed"] and one_bit and zero is not None and not zero.any():
        return _replace(editor, node, "BipolarQuant", node.input[1], domain=QONNX)
    return _replace(editor, node, "Quant", *node.input[1:], domain=QONNX, **options)


def _truncate(
    editor: Editor,
    node: onnx.NodeProto,
    steps: str,
    divisor: Operand,
    scale: Operand,
    ends: tuple[int, int],
) -> str:
    """Round `steps` to whole numbers, quantise those again, and give the results this scale."""
    rounding = attributes(node).get("rounding_mode", b"FLOOR").decode().upper()
    whole = editor.add("Div", editor.quant(steps, 1, *_EXACT), divisor)
    few = editor.quant(whole, 1, *ends, rounding=rounding)
    return editor.add("Mul", few, scale, output=node.output[0])


def _trunc(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    """Its first version has no output scale, and does not clip."""
    if len(node.input) not in (5, 6) or not source.constants.keys() >= {*node.input[1:]}:
        return None
    scale, zero, *sizes, bits = (source.constants[name] for name in node.input[1:])
    if zero.any():
        return None
    steps, options = editor.add("Div", node.input[0], scale), attributes(node)
    if len(sizes) == 1:
        ends = limits(int(bits.item()) + 1, signed=True)
        return _truncate(editor, node, steps, 2 ** (sizes[0] - bits), scale, ends)
    ends = limits(int(bits.item()), options.get("signed", 1), options.get("narrow", 0))
    return _truncate(editor, node, steps, 2 ** np.log2(sizes[1] / scale).round(), sizes[1], ends)


def _window(source: Source, editor: Editor, node: onnx.NodeProto) -> object:
    """Give its padding in numbers, and a quantiser to weights that are integers already."""
    options, inputs = attributes(node), list(node.input)
    weights = source.operand(node, 1) if node.op_type in PRODUCTS else None
    if weights is not None and not (weights % 1).any() and np.abs(weights).max() <= -WEIGHT.low:
        if (np.abs(weights) == 1).all():
            inputs[1] = editor.add("BipolarQuant", inputs[1], 1, domain=QONNX)
        else:
            inputs[1] = editor.quant(inputs[1], 1, min(int(weights.min()), -1), int(weights.max()))
    mode = options.pop("auto_pad", b"NOTSET")
    if b"SAME" in mode or "output_shape" in options:
        kernel = options.get("kernel_shape") or source.shapes[inputs[1]][2:]
        span = (np.array(kernel) - 1) * options.get("dilations", 1) + 1
        big, small = (np.array(source.shapes[name][2:]) for name in (inputs[0], node.output[0]))
        if node.op_type == "ConvTranspose":
            big, small = small - options.get("output_padding", 0), big
        total = np.maximum((small - 1) * options.get("strides", 1) + span - big, 0)
        before = total // 2 if mode == b"SAME_UPPER" else total - total // 2
        options["pads"] = [*before.tolist(), *(total - before).tolist()]
        options.pop("output_shape", None)
    editor.nodes.append(helper.make_node(node.op_type, inputs, node.output, node.name, **options))
    return True


RULES: dict[str, Rule] = {
    **dict.fromkeys(("DebugMarker", "Dropout"), _identity),
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), _reshape),
    **dict.fromkeys(MULTI_BIT, _quant),
    **dict.fromkeys((*PRODUCTS, "AveragePool", "MaxPool"), _window),
    "Cast": _cast,
    "Clip": _clip,
    "Gelu": _gelu,
    "Mish": _mish,
    "Pad": _pad,
    "Slice": _slice,
    "Split": _split,
    "Sum": _sum,
    "Trunc": _trunc,
}


def respell(model: onnx.ModelProto) -> None:
    source, editor = Source(model), Editor(model)

    def apply(node: onnx.NodeProto) -> object:
        known = source.shapes.keys() >= {node.input[0], node.output[0]} if node.input else False
        fixed = node.op_type != "Pad" or node.input[1] in source.constants
        return (
            known and fixed and node.op_type in RULES and RULES[node.op_type](source, editor, node)
        )

    editor.rewrite(apply)


def fold_quantised_constants(model: onnx.ModelProto) -> None:
    """Only a product's weights keep their quantiser, and then with no transpose after it."""
    source, editor = Source(model), Editor(model)

    def is_quantised(name: str) -> bool:
        operands = source.producers[name].input if name in source.producers else ()
        return source.made_by(name) in _WEIGHT_QUANTISERS and source.constants.keys() >= {*operands}

    def fold(node: onnx.NodeProto) -> bool:
        if node.op_type in ("Identity", "Transpose") and is_quantised(node.input[0]):
            quantiser, rank = source.producers[node.input[0]], len(source.shapes[node.input[0]])
            order = attributes(node).get("perm") if node.op_type == "Transpose" else range(rank)
            operands = [source.constants[name] for name in quantiser.input]
            turned = [
                each if each.size == 1 and n else np.array(each, ndmin=rank).transpose(order)
                for n, each in enumerate(operands)
            ]
            options = {"domain": QONNX, **attributes(quantiser)}
            editor.add(quantiser.op_type, *turned, output=node.output[0], **options)
            source.producers[node.output[0]] = editor.nodes[-1]
            source.constants |= zip(editor.nodes[-1].input, turned, strict=True)
            return True
        for position, name in enumerate(node.input):
            if is_quantised(name) and not (node.op_type in PRODUCTS and position == 1):
                node.input[position] = editor.operand(source.constant(name))
        return False

    editor.rewrite(fold)
