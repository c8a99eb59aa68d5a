"""Replaces a float graph's layers with integer ones."""

from collections import Counter

import numpy as np
import onnx
from onnx import TensorProto

from irdc.flow.frontend import pointwise, support
from irdc.flow.frontend.calibration import arithmetic, ranges, tables
from irdc.flow.frontend.calibration.arithmetic import Stored, Sums, Target
from irdc.flow.frontend.calibration.statistics import Seen
from irdc.flow.frontend.editor import Editor, indices
from irdc.flow.frontend.nodes import PRODUCTS, attributes
from irdc.flow.frontend.normalisation import WHITE, Normalisation
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.support import AVERAGES
from irdc.flow.frontend.windows import filters_of, padding, window_of

_KEPT = {*support.MOVES, *support.POOLS, "Pad"} - {*AVERAGES}  # They work on integers as they are.
_HARMLESS = 0.0005  # The share of all the error that one layer may add, to be quicker.

Parts = list[Stored | Sums]  # A tensor as their sum.


def faults(source: Source) -> dict[str, str]:
    """By their outputs, the nodes that the accelerator runs only if they were trained quantised."""
    found = {}
    for node in source.nodes:
        varies = any(source.constants[x].size > 1 for x in node.input if x in source.constants)
        fills = (
            node.op_type == "Pad" and not support.fault(source, node) and padding(source, node)[1]
        )
        if node.op_type == "ConvTranspose":
            found[node.output[0]] = "it cannot be calibrated: use upsampling and a convolution"
        elif fills or (varies and support.is_activation(source, node)):
            found[node.output[0]] = (
                "calibration needs padding of 0, and one activation for all channels"
            )
    return found


def _channel_sources(source: Source, node: onnx.NodeProto) -> np.ndarray:
    """For each channel of a node that moves values, the one of its joined inputs that it copies."""
    count = sum(source.shapes[name][1] for name in source.live_inputs(node))
    channels = np.arange(source.shapes[node.output[0]][1])
    if node.op_type == "Gather":
        return source.constants[node.input[1]] % count
    return channels // (len(channels) // count) if node.op_type == "Reshape" else channels % count


class Rewriter:
    """Each tensor is rounded to bytes when something first needs it so."""

    def __init__(
        self,
        source: Source,
        model: onnx.ModelProto,
        seen: dict[str, Seen],
        sensitivity: dict[str, np.ndarray],
        normalisation: Normalisation,
    ) -> None:
        self.source, self.seen, self.editor = source, seen, Editor(model)
        self._sensitivity, self._ends = sensitivity, ranges.to_cover(source, seen, sensitivity)
        harms = ranges.byte_harms(source, seen, sensitivity).values()
        self._harmless = _HARMLESS * sum(harm.sum() for harm in harms)
        self._harm: Counter[str] = Counter()
        self._zeros = self._shared_zeros()
        mean, std = normalisation.constants()
        self.editor.origin = "input"
        pixels = self.editor.add("Add", self.editor.add("Mul", source.input, std), mean)
        scale, bias = (np.resize(x, source.shapes[source.input][1]) for x in (1 / std, -mean / std))
        picture = Stored(
            self.editor.quant(pixels, 1, 0, WHITE), scale.astype(float), bias.astype(float), WHITE
        )
        self._bytes = {source.input: picture}
        self._pixels = source.live - support.unquantised(source, sums=True)

    def _best_zero(self, name: str) -> int:
        return ranges.best_zero(self._ends[name], self._sensitivity[name])

    def _shared_zeros(self) -> dict[str, int]:
        """For the tensors that end up padded, the integer that will stand for 0."""
        zeros: dict[str, int] = {}
        for node in reversed([node for node in self.source.nodes if node.output[0] in self.seen]):
            pads = node.op_type in ("AveragePool", "Conv") and any(attributes(node).get("pads", ()))
            if (pads or node.op_type == "Pad") and node.input[0] in self.seen:
                zeros.setdefault(node.input[0], self._best_zero(node.input[0]))
            elif node.op_type in _KEPT and node.output[0] in zeros:
                for name in self.source.live_inputs(node):
                    zeros.setdefault(name, zeros[node.output[0]])
        return zeros

    def _round(self, name: str, parts: Parts, target: Target) -> Stored:
        """`parts` make up the tensor `name`."""
        first, rank = parts[0], len(self.source.shapes[name])
        self.editor.origin = first.origin or self.source.producers[name].name
        if isinstance(first, Sums):
            stored, variance = arithmetic.layer(self.editor, first, target)
            if first.window and rank != 4:  # A mean that drops the rows and columns.
                flat = self.editor.add("Reshape", stored.name, indices(*self.source.shapes[name]))
                stored = stored._replace(name=flat)
        else:
            addends = [part for part in parts if isinstance(part, Stored)]
            stored = arithmetic.requantise(self.editor, addends, target, rank)
            variance = np.zeros(1)
        harm = self._sensitivity[name] * (variance + target.scale**2 / 12)
        self._harm[self.editor.origin] += harm.sum()
        return stored

    def _byte(self, name: str, zero: int | None) -> Target:
        """Only layers can undo a negative scale for nothing."""
        may_turn = all(node.op_type in PRODUCTS for node in self.source.consumers[name])
        return ranges.byte(self._ends[name], zero, may_turn)

    def _padded(self, name: str) -> Stored:
        """Bytes whose 0 stands for a real 0."""
        stored = self.bytes(name)
        if not stored.bias.any():
            return stored
        if name in self._pixels:  # Rather than round them again, pad them with the nearest grey.
            grey = int(np.mean(-stored.bias / stored.scale).round().clip(0, WHITE))
            moved = self.editor.add("Sub", stored.name, grey)
            return Stored(moved, stored.scale, stored.bias + grey * stored.scale, WHITE)
        return self._round(name, [stored], self._byte(name, self._best_zero(name)))

    def _layer(self, node: onnx.NodeProto) -> Sums:
        window, weights = window_of(self.source, node), filters_of(self.source, node)
        given = self._padded(node.input[0]) if any(window.pads) else self.bytes(node.input[0])
        if node.op_type in AVERAGES:
            patches = np.broadcast_to(given.bias, (1, *window.kernel, len(given.bias)))
            return Sums(given, weights, np.zeros(len(weights)), window, patches, node.name)
        bias, patches = self.source.operand(node, 2), self.seen[node.output[0]].patches
        bias = np.resize(
            0 if bias is None else bias * attributes(node).get("beta", 1), len(weights)
        )
        return Sums(
            given, weights, bias, window if node.op_type == "Conv" else None, patches, node.name
        )

    def _activation(self, name: str, root: str) -> Stored:
        function = pointwise.function_of(self.source, root, name)
        target, entries, gain = tables.table(
            function, self._ends[root], self._sensitivity[root], self._harmless
        )
        index = self._round(root, self.parts(root), target)
        place = self.editor.add("Cast", index.name, to=TensorProto.INT32)
        found = self.editor.add("Gather", entries, place)
        return Stored(found, gain, 0 * gain, ranges.FINE, self.editor.origin)

    def _addend(self, name: str) -> Stored:
        """A branch that only a sum reads goes into it with more than 8 bits."""
        parts = self.parts(name)
        if isinstance(parts[0], Stored) and len(parts) == 1:
            return parts[0]
        return self._round(name, parts, ranges.fine(self._ends[name]))

    def _sum(self, node: onnx.NodeProto) -> Parts:
        order = [each.output[0] for each in self.source.nodes]
        branch = max(node.input, key=[self.source.input, *order].index)
        a, b = (
            self._addend(name)
            if name == branch and self.source.only_consumer(name)
            else self.bytes(name)
            for name in node.input
        )
        return [
            a._replace(origin=node.name),
            b.affine(np.array(-1 if node.op_type == "Sub" else 1), np.zeros(1)),
        ]

    def _is_rectifier(self, name: str) -> bool:
        limits = support.clip_limits(self.source, self.source.producers[name])
        return limits is not None and limits[0] == 0

    def parts(self, name: str) -> Parts:
        source, node = self.source, self.source.producers.get(name)
        if node is None or name in self._bytes or node.op_type in _KEPT or self._is_rectifier(name):
            return [self.bytes(name)]
        if node.op_type in (*PRODUCTS, *AVERAGES):
            return [self._layer(node)]
        if support.is_sum(source, node):
            return self._sum(node)
        if root := pointwise.activation_root(source, name):
            return [self._activation(name, root)]
        gain, bias = pointwise.affine(source, node)
        first, *others = self.parts(source.live_inputs(node)[0])
        return [first.affine(gain, bias), *(part.affine(gain, 0 * bias) for part in others)]

    def _moved(self, node: onnx.NodeProto) -> Stored:
        source, result = self.source, node.output[0]
        names, channels = source.live_inputs(node), source.shapes[result][1]
        given = [
            self._padded(name) if node.op_type == "Pad" else self.bytes(name) for name in names
        ]
        if node.op_type == "DepthToSpace" or ("Max" in node.op_type and given[0].scale.min() < 0):
            ends = np.tile(self._ends[result], len(given[0].scale) // channels)
            given = [self._round(names[0], [*given], ranges.byte(ends, self._zeros.get(result)))]
        numbers = np.hstack([(each.scale, each.bias) for each in given])
        scale, bias = numbers[:, _channel_sources(source, node)]
        self.editor.origin = node.name
        operands = *(each.name for each in given), *node.input[len(given) :]
        name = self.editor.add(node.op_type, *operands, **attributes(node))
        return Stored(name, scale, bias, max(each.largest for each in given))

    def _make_bytes(self, name: str) -> Stored:
        node, ends = self.source.producers[name], self._ends[name]
        if node.op_type in _KEPT:
            return self._moved(node)
        if self._is_rectifier(name):
            target = ranges.byte(ends, self._zeros.get(name, 0))._replace(rectified=True)
            return self._round(name, self.parts(node.input[0]), target)
        first, *others = parts = self.parts(name)
        if isinstance(first, Stored) and first.largest <= ranges.BYTE and not others:
            return first
        return self._round(name, parts, self._byte(name, self._zeros.get(name)))

    def bytes(self, name: str) -> Stored:
        if name not in self._bytes:
            self._bytes[name] = self._make_bytes(name)
        return self._bytes[name]

    def _give_real(self, name: str, stored: Stored) -> None:
        shape = (1, -1, 1, 1)[: len(self.source.shapes[name])]
        scaled = self.editor.add("Mul", stored.name, stored.scale.reshape(shape))
        self.editor.add("Add", scaled, stored.bias.reshape(shape), output=name)

    def rewrite(self, ends: list[str]) -> Counter[str]:
        """Replace the nodes up to `ends`. Give the squared error that each layer should cause."""
        source, editor = self.source, self.editor
        body = source.ancestors(ends)
        for node in source.nodes:  # In order, which keeps the recursion shallow.
            if node.output[0] in body and node.op_type in PRODUCTS:
                self.bytes(node.input[0])
        for name in ends:
            target = ranges.fine(self._ends[name])
            step, whole = target.scale[0], self._round(name, self.parts(name), target).name
            editor.quant(editor.add("Mul", whole, step), step, target.low, target.high, output=name)
        rest = [node for node in source.model.graph.node if node.output[0] not in body]
        wanted = [*(name for node in rest for name in node.input), *source.outputs]
        for name in dict.fromkeys(wanted):
            if name in body and name in source.producers and name not in ends:
                self._give_real(name, self.bytes(name))
        editor.nodes += rest
        editor.finish()
        return self._harm
