"""Changes an ONNX graph in place, node by node."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from irdc.flow.frontend.nodes import ADDED
from irdc.flow.frontend.quantiser import limits
from irdc.flow.graph.form import QONNX
from irdc.model.integer.types import Integer

Operand = str | ArrayLike  # A tensor's name, or a constant's value.


class Editor:
    """Collects the graph's new list of nodes. Each is named after `origin`, for messages."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.nodes: list[onnx.NodeProto] = []
        self.origin = "irdc"
        graph = model.graph
        self._taken = {name for node in graph.node for name in (*node.input, *node.output)}

    def fresh(self) -> str:
        count = len(self._taken)
        while (name := f"{self.origin}{ADDED}{count}") in self._taken:
            count += 1
        self._taken.add(name)
        return name

    def constant(self, array: np.ndarray) -> str:
        self.model.graph.initializer.append(numpy_helper.from_array(array, name := self.fresh()))
        return name

    def operand(self, value: Operand) -> str:
        """Integer arrays stay integers. Every other constant is float32."""
        if isinstance(value, str):
            return value
        whole = isinstance(value, np.ndarray) and value.dtype == np.int64
        return self.constant(np.asarray(value, np.int64 if whole else np.float32))

    def add(self, op_type: str, *operands: Operand, output: str = "", **options: Any) -> str:
        inputs, output = list(map(self.operand, operands)), output or self.fresh()
        self.nodes.append(helper.make_node(op_type, inputs, [output], self.origin, **options))
        return output

    def quant(
        self,
        value: Operand,
        scale: Operand,
        low: int,
        high: int,
        zero: Operand = 0,
        rounding: str = "ROUND",
        output: str = "",
    ) -> str:
        """The narrowest `Quant` that holds the integers from `low` to `high`."""
        bits, signed = Integer.holding(low, max(high, 1))
        narrow = (low, high) == limits(bits, signed, narrow=True)
        options = {"signed": int(signed), "narrow": int(narrow), "rounding_mode": rounding}
        return self.add("Quant", value, scale, zero, bits, output=output, domain=QONNX, **options)

    def visit(self, rule: Callable[[onnx.NodeProto], object]) -> None:
        """Keep each node for which `rule` gives nothing. It adds the nodes that replace others."""
        for node in list(self.model.graph.node):
            self.origin = node.name
            if not rule(node):
                self.nodes.append(node)

    def rewrite(self, rule: Callable[[onnx.NodeProto], object]) -> None:
        self.visit(rule)
        self.finish()

    def finish(self, outputs: Sequence[str] | None = None) -> None:
        """Put the nodes in the graph, less whatever its outputs do not need."""
        graph = self.model.graph
        if outputs is not None:
            del graph.output[:]
            graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
        needed, kept = {output.name for output in graph.output}, []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.output):
                needed.update(node.input)
                kept.append(node)
        del graph.node[:]
        graph.node.extend(reversed(kept))
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name not in needed:
                del graph.initializer[index]
        if all(each.domain != QONNX for each in self.model.opset_import):
            self.model.opset_import.append(helper.make_opsetid(QONNX, 1))


def indices(*values: int) -> np.ndarray:
    return np.array(values, np.int64)
