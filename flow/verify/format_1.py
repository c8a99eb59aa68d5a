"""A bundle of format 1 has no integer graph: its finn.onnx holds the dataflow units themselves."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from irdc.flow.dataflow import finn_ops
from irdc.flow.dataflow.units.base import Unit
from irdc.flow.frontend.nodes import attributes
from irdc.flow.graph import Graph, Operator, Reference, Shape, Tensor
from irdc.flow.graph.form import Form
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredUnit(Operator):
    unit: Unit

    @property
    def out_shape(self) -> Shape:
        return self.unit.out_shape

    @property
    def out_type(self) -> Integer:
        return self.unit.out_type

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.unit.compute(*values)

    def write(self, form: Form, *values: str) -> str:
        result = form.declare(f"{self.name}/result", (1, *self.out_shape))
        form.nodes.append(finn_ops.node(replace(self.unit, inputs=values, outputs=(result,))))
        return result


def load(path: Path) -> Graph:
    """The units as a graph, with an operator for each."""
    network, operators = finn_ops.load(path), []
    shape, kind, _ = network.streams[network.source]
    tensors = {network.source: Tensor(network.source, shape, kind)}
    for unit, node in zip(network.units, onnx.load(path).graph.node, strict=True):
        stored, inputs = attributes(node), tuple(tensors[name] for name in unit.inputs)
        name = stored["tensor"].decode()
        reference = Reference(name, np.array([stored["scale"]])) if name else None
        operators.append(
            StoredUnit(
                name=unit.name, inputs=inputs, origin=unit.origin, reference=reference, unit=unit
            )
        )
        tensors |= dict.fromkeys(unit.outputs, operators[-1].output)
    sinks = tuple(tensors[name] for name in network.sinks)
    return Graph(tensors[network.source], tuple(operators), sinks)
