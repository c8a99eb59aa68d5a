"""Each of the file's tensors as a sum of terms, worked out when something first needs it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import onnx

from irdc.flow.frontend import gates, pointwise, support
from irdc.flow.frontend.lowering import activations, finn_steps, handlers, moves, products, rounding
from irdc.flow.frontend.lowering.builder import Builder
from irdc.flow.frontend.lowering.values import RefusalError, Value, require
from irdc.flow.frontend.nodes import PRODUCTS, UnsupportedError, attributes
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.windows import padding, window_of
from irdc.flow.graph import Reference
from irdc.flow.graph.ops.pool import ABS_MAX, MAX
from irdc.flow.graph.window import NO_PADS

_STREAMLINED = "Add", "BatchNormalization", "Div", "Mul", "Sub"


class Values:
    """`known` starts with the picture, and gains each quantiser's output before it is read."""

    def __init__(self, source: Source, builder: Builder) -> None:
        self.source, self.builder = source, builder
        self.known: dict[str, Value] = {}
        self._runs = {run[-1].output[0]: run for run in self._layer_runs()}

    def _layer_runs(self) -> Iterator[list[onnx.NodeProto]]:
        """Each layer, with the scales and shifts that only it leads to."""
        source = self.source
        for run in ([node] for node in source.nodes if node.op_type in PRODUCTS):
            while node := source.only_consumer(run[-1].output[0]):
                first = node.input[0] == run[-1].output[0]
                if not (node.op_type in _STREAMLINED and first and support.is_affine(source, node)):
                    break
                run.append(node)
            yield run

    @contextmanager
    def at(self, node: onnx.NodeProto) -> Iterator[None]:
        """Check a node, and credit operators and blame refusals on it."""
        before, self.builder.origin = self.builder.origin, node.name
        try:
            own = gates.is_gate(node) or node.op_type == "Where"  # Only irdc's exports have these.
            reason = None if own else support.fault(self.source, node)
            require(not reason, str(reason))
            yield
        except RefusalError as refusal:
            raise UnsupportedError(node, str(refusal)) from None
        finally:
            self.builder.origin = before

    def __getitem__(self, name: str) -> Value:
        if name not in self.known:
            run = self._runs.get(name)
            with self.at(node := run[0] if run else self.source.producers[name]):
                self.known[name] = self._layer(run) if run else self._make(node)
        return self.known[name]

    def unflattened(self, name: str, whole_vector: object = True) -> Value:
        """With the file's own channels, if a node treats each value of a vector differently."""
        return moves.as_vector(self.builder, self[name]) if whole_vector else self[name]

    def _layer(self, run: list[onnx.NodeProto]) -> Value:
        source, node = self.source, run[0]
        layer, groups = finn_steps.streamline(source, run), attributes(node).get("group", 1)
        name, pads, fill = node.input[0], NO_PADS, 0.0
        if node.op_type == "Conv" and source.made_by(name) == "Pad":
            more, value = padding(source, source.producers[name])
            if not (value and any(attributes(node).get("pads", ()))):
                name, pads, fill = source.producers[name].input[0], more, value
        given, window = self.unflattened(name), window_of(source, node, pads)
        if node.op_type == "ConvTranspose":
            shape = source.map_shape(node.output[0])
            sums = handlers.transposed(self.builder, given, layer, window, groups, shape)
        else:
            sums = products.convolve(self.builder, given, layer.weights, window, groups, fill)
        return sums.affine(layer.gain, layer.bias)

    def _padded_max_pool(self, node: onnx.NodeProto) -> Value | None:
        """Padding that no value is below can be left to the pool, which ignores its own."""
        pad = self.source.producers[node.input[0]]
        (pads, fill), value = padding(self.source, pad), self[pad.input[0]]
        window = window_of(self.source, node, pads)
        reaches = all(window.pads[n] <= window.reach(n % 2) for n in range(4))
        if reaches and fill <= rounding.span(self.builder, value).min():
            return moves.max_pool(self.builder, value, window, MAX)
        return None

    def _abs_max_pool(self, where: onnx.NodeProto) -> Value:
        """where(max(x) ≥ max(−x), max(x), −max(−x)), as irdc exports it."""
        source, forms = self.source, ["GreaterOrEqual", "MaxPool", "Neg"]
        require([*map(source.made_by, where.input)] == forms, "it may only be Abs-MaxPooling")
        pool = source.producers[where.input[1]]
        value = self[pool.input[0]]
        rule = ABS_MAX if value.terms[0].tensor.type.signed else MAX
        return moves.max_pool(self.builder, value, window_of(source, pool), rule)

    def _gate(self, node: onnx.NodeProto) -> Value:
        term = rounding.single(self.builder, self[node.input[0]])
        gated = self.builder.extend([gates.operator(node, term.tensor, term.gain[0])])
        self.builder.refer(gated, Reference(node.output[0], np.ones(1)))
        return Value.of(gated)

    def _activation(self, node: onnx.NodeProto) -> Value:
        root = self.source.lineages[node.output[0]][1]
        function = pointwise.function_of(self.source, root, node.output[0])
        value = self.unflattened(root, function(np.zeros((1, 1))).size > 1)
        if limits := support.clip_limits(self.source, node):
            return Value((rounding.single(self.builder, value).clipped(*limits),), value.flat)
        return Value(activations.expanded(self.builder, value, function).terms, value.flat)

    def _make(self, node: onnx.NodeProto) -> Value:
        source, inputs = self.source, self.source.live_inputs(node)
        if support.is_affine(source, node):
            gain, bias = pointwise.affine(source, node)
            return self.unflattened(inputs[0], gain.size + bias.size > 2).affine(gain, bias)
        if support.is_activation(source, node):
            return self._activation(node)
        if gates.is_gate(node):
            return self._gate(node)
        if node.op_type == "Where":
            return self._abs_max_pool(node)
        padded = node.op_type == "MaxPool" and source.made_by(inputs[0]) == "Pad"
        if padded and (pooled := self._padded_max_pool(node)):
            return pooled
        require(node.op_type in handlers.HANDLERS, "the accelerator has no such operator")
        values = [self.unflattened(name, node.op_type != "Reshape") for name in inputs]
        return handlers.HANDLERS[node.op_type](source, self.builder, node, values)
