"""Convolutions of small integers as products of bytes, which a CPU does three times as fast.

ONNX Runtime's own ConvInteger is hardly faster than its float Conv, but its MatMulInteger is.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto

from irdc.flow.frontend import support
from irdc.flow.frontend.editor import Editor, indices
from irdc.flow.frontend.nodes import MULTI_BIT, QUANTISERS, TO_FIRST, TO_LAST, attributes
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.windows import padding, pixels_under, window_of
from irdc.flow.graph.ops.conv import WEIGHT

_LARGEST_PRODUCT = 2**14 - 1  # Without VNNI, x86 adds pairs of them in 16 bits, and saturates.
_MOST_BYTES = 1 << 26  # Of all of a map's windows, side by side.


def _extremes(source: Source, name: str) -> list[float]:
    """Numbers that bound a tensor. They are all finite only if it holds integers."""
    kind, node = source.made_by(name), source.producers.get(name)
    if node and kind in MULTI_BIT:
        quantiser = source.quantiser(node)
        if (quantiser.scale == 1).all() and not (quantiser.zero % 1).any():
            return [*quantiser.span]
    elif node and kind == "BipolarQuant" and (source.constant(node.input[1]) == 1).all():
        return [-1, 1]
    elif node and kind in (*support.MOVES, "MaxPool", "Pad") and not support.fault(source, node):
        fill = padding(source, node)[1] if kind == "Pad" else 0
        if not fill % 1:
            return [
                fill,
                *(x for each in source.live_inputs(node) for x in _extremes(source, each)),
            ]
    return [math.inf]


def add_in_bytes(source: Source, editor: Editor, conv: onnx.NodeProto) -> str | None:
    """Add nodes that give exactly a convolution's result, if its operands are small enough."""
    name, stored, *bias = conv.input
    dense = attributes(conv).get("group", 1) == 1 and not any(bias)
    if not dense or source.made_by(stored) not in QUANTISERS or support.fault(source, conv):
        return None
    (weights, step), extremes = source.quantised(stored), [0, *_extremes(source, name)]
    span, largest = max(extremes) - min(extremes), np.abs(weights).max()
    (rows, columns, channels), window = source.map_shape(name), window_of(source, conv)
    size = window.size((rows, columns))
    fits = span <= 255 and largest <= WEIGHT.high and span * largest <= _LARGEST_PRODUCT
    whole = (step == 1).all() and (weights == np.rint(weights)).all()
    if not (fits and whole) or math.prod(size) * window.taps * channels > _MOST_BYTES:
        return None

    zero = editor.constant(np.array(-min(extremes), np.uint8))
    pixels = editor.add("Transpose", editor.add("QuantizeLinear", name, 1, zero), perm=TO_LAST)
    if window.taps > 1 or window.stride != (1, 1) or any(window.pads):
        pixels = editor.add("Reshape", pixels, indices(-1, channels))
        pixels = editor.add("Pad", pixels, indices(0, 0, 1, 0), zero)  # The padding's one pixel
        pixels = editor.add("Gather", pixels, editor.constant(pixels_under(source, conv)))
        pixels = editor.add("Reshape", pixels, indices(1, *size, -1))
    matrix = weights.astype(np.int8).transpose(2, 3, 1, 0).reshape(-1, len(weights))
    sums = editor.add("MatMulInteger", pixels, editor.constant(matrix), zero)
    return editor.add("Transpose", editor.add("Cast", sums, to=TensorProto.FLOAT), perm=TO_FIRST)
