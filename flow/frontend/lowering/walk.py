"""Goes through a file's quantisers in order, and finds operators that give each one's integers."""

from dataclasses import replace

import numpy as np
import onnx

from irdc.flow.frontend import format_1, pointwise, support
from irdc.flow.frontend.lowering import activations, handlers, rounding
from irdc.flow.frontend.lowering.builder import Builder
from irdc.flow.frontend.lowering.linear import Values
from irdc.flow.frontend.lowering.values import Grid, Value, require
from irdc.flow.frontend.nodes import (
    MULTI_BIT,
    QUANTISERS,
    Fault,
    UnsupportedError,
    attributes,
    refuse,
)
from irdc.flow.frontend.outputs import output_step
from irdc.flow.frontend.source import Source
from irdc.flow.graph import Graph, Reference, Tensor
from irdc.flow.graph.operator import Movement
from irdc.flow.graph.ops.add import Add
from irdc.model.integer.types import OUTPUT, PIXEL, Integer

# A quantiser gives the same before these as after them, and then they handle fewer bits.
_COMMUTING = "Concat", "DepthToSpace", "Gather", "MaxPool", "Pad", "Resize", "SpaceToDepth"
_UNEVEN = "its thresholds must be evenly spaced: give the file as it was before FINN streamlined it"


def _grid_of(source: Source, node: onnx.NodeProto) -> tuple[Grid, np.ndarray, np.ndarray]:
    """A quantiser's grid, and the gain and bias that make its output from the grid's integers."""
    if node.op_type in MULTI_BIT:
        own = source.quantiser(node)
        grid = Grid.of(own.scale, own.zero, own.low, own.high, own.rounding)
        return grid, grid.scale, -grid.zero * grid.scale
    operand = source.constant(node.input[1]).astype(float)
    signs = Grid(np.ones(1), np.zeros(1), -1, 1, signs=True)
    if node.op_type == "BipolarQuant":
        return signs, operand.ravel(), np.zeros(1)

    options, thresholds = attributes(node), np.sort(operand)
    gain, bias = (
        np.array([options.get(*each)], float) for each in (("out_scale", 1), ("out_bias", 0))
    )
    first, count = thresholds[:, 0], thresholds.shape[1]
    if count == 1:
        return replace(signs, zero=-first), gain / 2, gain / 2 + bias
    step = (thresholds[:, -1] - first) / (count - 1)
    even = first[:, None] + step[:, None] * np.arange(count)
    require((np.abs(thresholds - even) < 0.01 * step[:, None]).all(), _UNEVEN)
    return Grid(step, 1 - first / step, 0, count, "Floor"), gain, bias


class _Walk:
    def __init__(self, source: Source) -> None:
        self.source, self.builder = source, Builder()
        self.values = Values(source, self.builder)
        self.unquantised = support.unquantised(source, sums=True)

    def _after_moves(self, node: onnx.NodeProto, grid: Grid) -> Tensor:
        """Quantise a node's inputs, move the integers, and see that they stay on the grid."""
        steps = [self.quantise(name, grid) for name in self.source.live_inputs(node)]
        if grid.signs:
            moved = [Value.of(tensor, 1, -grid.zero) for tensor in steps]
        else:
            moved = [grid.value(tensor) for tensor in steps]
        with self.values.at(node):
            result = handlers.HANDLERS[node.op_type](self.source, self.builder, node, moved)
        return rounding.quantise(self.builder, result, grid)

    def _leaky(self, node: onnx.NodeProto, grid: Grid) -> Tensor | None:
        """One requantiser for each side of 0, and their sum."""
        given = self.source.operand(node, 1)
        slope = np.ravel(attributes(node).get("alpha", 0.01) if given is None else given)
        above, below = grid.after_clip(0, np.inf), grid.after_clip(-np.inf, 0)
        if not (above and below) or (slope < 0).any():
            return None
        value = self.values.unflattened(node.input[0])
        sides = [
            rounding.quantise(self.builder, *each)
            for each in ((value, above), (value.affine(slope), below))
        ]
        return self.builder.add(
            Add, *sides, bias=np.array([-above.low]), low=grid.low, high=grid.high
        )

    def _activated(self, name: str, root: str, grid: Grid) -> Tensor | None:
        """The integers of an activation's output, if tables or requantisers can give them."""
        node, value = self.source.producers[name], self.values[root]
        function = pointwise.function_of(self.source, root, name)

        def integers(values: np.ndarray) -> np.ndarray:
            return grid.integers(function(values))

        if value.flat or grid.signs:
            return None
        shared = integers(np.zeros((1, 1))).size == 1
        tensor = (
            activations.exact_table(self.builder, value, integers, grid.scale[0])
            if shared
            else None
        )
        if not tensor and node.op_type in ("LeakyRelu", "PRelu"):
            tensor = self._leaky(node, grid)
        if not tensor and shared:
            tensor = activations.refined_table(self.builder, value, integers)
        return tensor

    def quantise(self, name: str, grid: Grid) -> Tensor:
        """The integers of one of the file's tensors on a grid."""
        source = self.source
        if node := source.producers.get(name):
            limits = support.clip_limits(source, node)
            if limits and (clipped := grid.after_clip(*limits)):
                return self.quantise(node.input[0], clipped)
            commutes = node.op_type in _COMMUTING and not support.is_lookup(source, node)
            idempotent = grid.signs or grid.rounding == "Round"
            if (
                commutes
                and idempotent
                and grid.uniform
                and name in self.unquantised
                and len(source.shapes[name]) == 4
            ):
                return self._after_moves(node, grid)
        root = pointwise.activation_root(source, name)
        if root and (tensor := self._activated(name, root, grid)):
            return tensor
        value = self.values.unflattened(name, grid.scale.size + grid.zero.size > 2)
        return rounding.quantise(self.builder, value, grid)

    def _every_result(
        self, name: str, gain: np.ndarray, bias: np.ndarray
    ) -> tuple[Tensor, np.ndarray] | None:
        """If a quantiser's output is a function of a tensor of few bits: that, and every result."""
        source, lineage = self.source, self.source.lineages[name][1:]
        starts = (x for x in lineage if source.made_by(x) in QUANTISERS or x == lineage[-1])
        root = next(starts)
        if root in self.unquantised or not (term := (value := self.values[root]).only):
            return None
        if value.flat or (levels := activations.levels(term)) is None:
            return None
        results = (pointwise.function_of(source, root, name)(levels) - bias) / gain
        return term.tensor, np.rint(results).astype(np.int64)

    def _agrees(self, tensor: Tensor, start: Tensor, results: np.ndarray) -> bool:
        """Whether one operator at most makes `tensor` from `start`, with exactly these results."""
        values = np.arange(start.low, start.high + 1).reshape(-1, 1, 1).repeat(start.channels, 2)
        if tensor != start:
            writer = self.builder.writers[tensor.name]
            if writer.inputs != (start,):
                return False
            values = writer.compute(values)
        return np.array_equal(values[:, 0], results)

    def quantiser(self, node: onnx.NodeProto) -> Value:
        result, (grid, gain, bias) = node.output[0], _grid_of(self.source, node)
        earlier = len(self.builder.writers)
        known = None if grid.signs else self._every_result(result, gain, bias)
        tensor = self.quantise(node.input[0], grid)
        if known and not self._agrees(tensor, *known):
            tensor = activations.tabulated(self.builder, *known) or tensor
        made = list(self.builder.writers.values())[earlier:]
        if self.builder.writer(tensor) in made and not all(isinstance(x, Movement) for x in made):
            self.builder.refer(tensor, Reference(result, gain, bias))
        flat = tensor.shape != self.source.map_shape(result)
        return Value(Value.of(tensor, gain, bias).terms, flat)

    def output(self, name: str) -> Tensor:
        grid = Grid.of(output_step(self.source, name), 0, OUTPUT.low, OUTPUT.high, "Round")
        return rounding.quantise(self.builder, self.values[name], grid)


def _input_of(source: Source) -> Tensor:
    """It holds the integers of the quantiser that reads it."""
    reader, kind = source.consumers[source.input][0], PIXEL
    if reader.op_type in MULTI_BIT:
        kind = Integer.holding(source.quantiser(reader).low, source.quantiser(reader).high)
    return Tensor(source.input, source.map_shape(source.input), kind)


def lower(model: onnx.ModelProto) -> Graph:
    """The integer graph of a model that `qonnx_file.load` gave."""
    source = Source(format_1.with_whole_gates(model))
    walk, picture = _Walk(source), _input_of(source)
    walk.values.known[source.input] = Value.of(picture)
    faults: list[Fault] = []
    for node in (node for node in source.nodes if node.op_type in QUANTISERS):
        try:
            with walk.values.at(node):
                value = walk.quantiser(node)
        except UnsupportedError as error:  # Go on with a stand-in, to name the other faults too.
            faults += [fault for fault in error.faults if fault not in faults]
            value = Value.of(Tensor(node.name, source.map_shape(node.output[0]), PIXEL))
        walk.values.known[node.output[0]] = value
    refuse(faults)
    graph = walk.builder.graph(picture, [walk.output(name) for name in source.outputs])
    if not graph.operators:
        raise UnsupportedError(source.nodes[0], "the network computes nothing")
    return graph
