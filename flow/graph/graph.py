"""Operators joined by tensors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irdc.flow.graph.operator import Operator
from irdc.flow.graph.tensor import Tensor


@dataclass(frozen=True, eq=False)
class Graph:
    """Operators in an order in which they can run. A tensor may have any number of readers."""

    input: Tensor
    operators: tuple[Operator, ...]
    outputs: tuple[Tensor, ...]

    @cached_property
    def writers(self) -> dict[str, Operator]:
        return {operator.name: operator for operator in self.operators}

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return {self.input.name: self.input} | {op.name: op.output for op in self.operators}

    @cached_property
    def readers(self) -> dict[str, list[Operator]]:
        readers: dict[str, list[Operator]] = {name: [] for name in self.tensors}
        for operator in self.operators:
            for tensor in operator.inputs:
                readers[tensor.name].append(operator)
        return readers

    def only_reader(self, tensor: Tensor) -> Operator | None:
        """The operator that reads a tensor, if nothing else needs that tensor."""
        readers = self.readers[tensor.name]
        return readers[0] if len(readers) == 1 and tensor not in self.outputs else None

    @property
    def macs(self) -> int:
        return sum(operator.macs for operator in self.operators)

    def run(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """Every tensor's values, for one input of [rows, columns, channels]."""
        values = {self.input.name: image.astype(np.int64)}
        for operator in self.operators:
            values[operator.name] = operator.compute(*(values[x.name] for x in operator.inputs))
        return values

    def evaluate(
        self, image: np.ndarray, execute: Callable[..., np.ndarray] | None = None
    ) -> list[np.ndarray]:
        """The outputs alone, keeping each tensor only until its last reader has run.

        `execute(operator, *inputs)` stands in for each operator's own `compute`.
        """
        values = {self.input.name: image.astype(np.int64)}
        for operator in self.operators:
            inputs = [values[tensor.name] for tensor in operator.inputs]
            result = execute(operator, *inputs) if execute else operator.compute(*inputs)
            values[operator.name] = result
            for tensor in set(operator.inputs).difference(self.outputs):
                if self.readers[tensor.name][-1] is operator:
                    del values[tensor.name]
        return [values[tensor.name] for tensor in self.outputs]

    def rewritten(self, rule: Callable[[Operator], Sequence[Operator] | None]) -> "Graph":
        """Replace each operator for which `rule` gives others. The last of them has its name.

        Operators that no output needs any more are dropped.
        """
        tensors, operators = {self.input.name: self.input}, []

        def current(old: Iterable[Tensor]) -> tuple[Tensor, ...]:
            return tuple(tensors[tensor.name] for tensor in old)

        for original in self.operators:
            for operator in rule(original) or [original]:
                if (inputs := current(operator.inputs)) != operator.inputs:
                    operator = replace(operator, inputs=inputs)
                operators.append(operator)
                tensors[operator.name] = operator.output

        needed = {tensor.name for tensor in self.outputs}
        for operator in reversed(operators):
            if operator.name in needed:
                needed.update(tensor.name for tensor in operator.inputs)
        kept = tuple(operator for operator in operators if operator.name in needed)
        return Graph(self.input, kept, current(self.outputs))
