"""Standard ONNX's QuantizeLinear, Clip and DequantizeLinear, as QONNX's `Quant`.

qonnx's QCDQToQuant wraps unsigned weights round, and stops at a missing zero point or a shared
scale. ONNX Runtime's and PyTorch's quantisers write all three.
"""

import numpy as np
import onnx
from onnx import TensorProto

from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.nodes import attributes
from irdc.flow.frontend.quantiser import limits
from irdc.flow.frontend.source import Source
from irdc.model.integer.types import Integer

_TYPES = {
    getattr(TensorProto, f"{'' if signed else 'U'}INT{bits}"): limits(bits, signed)
    for bits in (4, 8, 16)
    for signed in (True, False)
}


def _grid(source: Source, node: onnx.NodeProto) -> tuple[np.ndarray, np.ndarray] | None:
    """A node's scale and zero point, shaped to broadcast, unless they vary by block or picture."""
    options = attributes(node)
    if options.get("block_size") or source.live.intersection(node.input[1:]):
        return None
    scale, zero = source.constants[node.input[1]], source.operand(node, 2)
    shape = [1] * len(source.shapes[node.input[0]]) if scale.size > 1 else []
    if shape:
        shape[options.get("axis", 1)] = -1
    zero = np.zeros(scale.shape) if zero is None else zero
    return scale.reshape(shape), zero.astype(np.float32).reshape(shape)


def fuse_qcdq(model: onnx.ModelProto) -> None:
    source, editor = Source(model), Editor(model)
    types = {info.name: info.type.tensor_type.elem_type for info in model.graph.value_info}

    def fuse(node: onnx.NodeProto) -> str | None:
        if node.op_type != "DequantizeLinear" or not (grid := _grid(source, node)):
            return None
        (scale, zero), stored, result = grid, node.input[0], node.output[0]
        if stored in source.constants:
            integers = source.constants[stored].astype(np.float32) - zero
            low, high = min(int(integers.min()), -1), int(integers.max())
            return editor.quant(integers * scale, scale, low, high, output=result)

        if types.get(stored) not in _TYPES:
            return None
        low, high = _TYPES[types[stored]]
        if source.made_by(stored) == "Clip":
            clip = source.producers[stored]
            given = source.operand(clip, 1), source.operand(clip, 2)
            low, high = (
                d if g is None else g.item() for g, d in zip(given, (low, high), strict=True)
            )
            stored = clip.input[0]
        if source.made_by(stored) != "QuantizeLinear":
            return None
        quantise = source.producers[stored]
        if not all(map(np.array_equal, _grid(source, quantise) or (0, 0), grid)):
            return None
        value, kind = quantise.input[0], Integer.holding(low, max(high, 1))
        if (low, high) not in (limits(*kind), limits(*kind, narrow=True)):
            value = editor.add("Max", value, (low - zero) * scale)
            value = editor.add("Min", value, (high - zero) * scale)
        return editor.quant(value, scale, low, high, zero, output=result)

    editor.rewrite(fuse)
