"""Recognises the standard operators that make up a dynamic scale factor."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx

from irdc.flow.dataflow.units import Dsf, Layer
from irdc.flow.dataflow.units.dsf import BYTE
from irdc.flow.frontend.lowering.chain import Value
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import UnsupportedError, attributes
from irdc.flow.frontend.quantiser import Quantiser


class _Matcher:
    """Walks forward from a ReduceSum, and collects the nodes that it passes."""

    def __init__(self, source: Source, start: onnx.NodeProto) -> None:
        self.source, self.nodes = source, [start]

    def require(self, condition: object) -> None:
        if not condition:
            raise UnsupportedError(
                self.nodes[0], "a frame can be gated only by irdc's dynamic scale factor"
            )

    def take(self, node: onnx.NodeProto | None, op_type: str) -> onnx.NodeProto:
        self.require(node is not None and node.op_type == op_type)
        assert node is not None
        self.nodes.append(node)
        return node

    def next(self, op_type: str) -> onnx.NodeProto:
        return self.take(self.source.only_consumer(self.nodes[-1].output[0]), op_type)

    def constant(self, name: str) -> np.ndarray:
        self.require(name in self.source.constants)
        return self.source.constants[name]

    def integers(self, values: np.ndarray, low: int, high: int) -> np.ndarray:
        self.require(np.isin(values, np.arange(low, high + 1)).all())
        return values.astype(np.int64).ravel()

    def narrow(self) -> int:
        """The shift of the multiply, add and quantise that come next."""
        gain, bias = (self.constant(self.next(op).input[1]) for op in ("Mul", "Add"))
        self.require(gain.size == 1 and 0 < gain < 1 and np.array_equal(bias, gain / 2))
        shift = -math.log2(gain.item())
        quantiser = Quantiser.of(self.next("Quant"), self.source.constants)
        self.require(shift.is_integer() and (quantiser.scale == 1).all())
        self.require((quantiser.low, quantiser.high, quantiser.rounding) == (-128, 127, "Round"))
        return int(shift)

    def kernel(self, conv: onnx.NodeProto, shape: tuple[int, ...], pads: list[int]) -> np.ndarray:
        quantiser = self.source.producers.get(conv.input[1])
        self.require(
            quantiser is not None and quantiser.op_type == "Quant" and len(conv.input) == 2
        )
        assert quantiser is not None
        weights, limits = (
            self.constant(quantiser.input[0]),
            Quantiser.of(quantiser, self.source.constants),
        )
        shapes = self.source.shapes
        self.require(weights.shape == shape and attributes(conv).get("pads", [0] * 4) == pads)
        self.require(
            (limits.scale == 1).all() and shapes[conv.input[0]][2:] == shapes[conv.output[0]][2:]
        )
        return self.integers(weights, max(limits.low, BYTE.low), min(limits.high, BYTE.high))


def starts_dsf(source: Source, node: onnx.NodeProto) -> bool:
    """Whether it adds up a tensor that something else then gates."""
    readers = source.consumers[node.input[0]] if node.op_type == "ReduceSum" else []
    return any(each.op_type == "Mul" and len(source.live_inputs(each)) > 1 for each in readers)


def match_dsf(
    source: Source, total: onnx.NodeProto
) -> tuple[Callable[[Value], Layer], list[onnx.NodeProto]]:
    """How to make the layer that starts at `total` from its input, and the nodes it stands for."""
    match, u = _Matcher(source, total), total.input[0]
    match.require(len(source.shapes[u]) == 4)
    _, channels, rows, columns = source.shapes[u]
    match.require(source.shapes[total.output[0]] == (1, channels, 1, 1))

    mean_shift = match.narrow()
    match.require(source.shapes[match.next("Reshape").output[0]] == (1, 1, channels, 1))
    left, centre, right = match.kernel(match.next("Conv"), (1, 1, 3, 1), [1, 0, 1, 0]).tolist()
    channel_shift = match.narrow()
    channel_factor = match.next("Reshape").output[0]
    match.require(source.shapes[channel_factor] == (1, channels, 1, 1))

    convolution = next((node for node in source.consumers[u] if node.op_type == "Conv"), None)
    spatial_kernel = match.kernel(match.take(convolution, "Conv"), (1, channels, 1, 1), [0] * 4)
    spatial_shift = match.narrow()

    match.require(match.next("Mul") == source.only_consumer(channel_factor))
    gate_shift = match.narrow()
    match.next("Cast")
    table = match.constant(match.next("Gather").input[0])
    match.require(table.shape == (256,))
    product = match.next("Mul")
    match.require(u in product.input)

    layer = Dsf(
        origin=product.name,
        outputs=(product.output[0],),
        shape=(rows, columns, channels),
        in_type=BYTE,
        channel_kernel=(left, centre, right),
        spatial_kernel=spatial_kernel,
        sigmoid=match.integers(table, 0, 255),
        mean_shift=mean_shift,
        channel_shift=channel_shift,
        spatial_shift=spatial_shift,
        gate_shift=gate_shift,
    )

    def make(value: Value) -> Layer:
        if (value.kind, value.scale) != (BYTE, 1):
            raise UnsupportedError(total, "a dynamic scale factor takes signed bytes")
        return replace(layer, inputs=(value.stream,))

    return make, match.nodes
