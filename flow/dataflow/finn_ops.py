"""Units as custom ops of a FINN graph, which is how a pipeline is saved. This is their domain."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, get_origin, get_type_hints

import irdc.flow.finn_import  # noqa: F401

# isort: split
import numpy as np
import onnx
from finn.custom_op.fpgadataflow.hwcustomop import HWCustomOp
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper
from qonnx.core.datatype import BaseDataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import add_op_to_domain

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.base import Unit
from irdc.flow.graph.form import OPSET, datatype
from irdc.hw.driver.errors import IrdcError
from irdc.model.integer.types import Integer

DOMAIN = __name__
_WIRING = ("name", "inputs", "outputs")  # ONNX nodes have these already.


def _attribute_kind(hint: Any) -> str:
    if hint == tuple[str, ...]:
        return "strings"
    return {int: "i", bool: "i", float: "f", str: "s", np.ndarray: "t"}.get(hint, "ints")


class UnitOp(HWCustomOp):
    """FINN's view of a unit. Tensors are NHWC, and hold integers as float64."""

    kind: ClassVar[type[Unit]]
    hints: ClassVar[dict[str, Any]]

    def get_nodeattr_types(self) -> dict:
        own = {name: (_attribute_kind(hint), True, "") for name, hint in self.hints.items()}
        return {**super().get_nodeattr_types(), **own}

    @classmethod
    def node(cls, unit: Unit) -> onnx.NodeProto:
        node = helper.make_node(
            cls.__name__,
            unit.inputs,
            unit.outputs,
            unit.name,
            domain=DOMAIN,
            backend="fpgadataflow",
        )
        for name, hint in cls.hints.items():
            value, kind = getattr(unit, name), None
            if hint is np.ndarray:
                value = numpy_helper.from_array(value)
            elif hint == tuple[str, ...]:
                kind = onnx.AttributeProto.STRINGS
            elif hint is float:
                value = float(value)
            node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
        return node

    @property
    def unit(self) -> Unit:
        values = {}
        for name in self.hints.keys() & {attribute.name for attribute in self.onnx_node.attribute}:
            hint, value = self.hints[name], self.get_nodeattr(name)
            if hint is Integer:
                value = Integer(value[0], bool(value[1]))
            elif hint is not np.ndarray:
                value = (get_origin(hint) or hint)(value)
            values[name] = value
        node = self.onnx_node
        if any(attribute.name == "least" and attribute.i for attribute in node.attribute):
            values["fill"] = values["in_type"].low  # Format 1's flag for a max pool's padding
        return self.kind(
            name=node.name, inputs=tuple(node.input), outputs=tuple(node.output), **values
        )

    def execute_node(self, context: dict[str, np.ndarray], graph: onnx.GraphProto) -> None:
        unit = self.unit
        frames = (context[name].astype(np.int64) for name in unit.inputs)
        result = unit.compute(*map(np.reshape, frames, unit.in_shapes))
        context.update(dict.fromkeys(unit.outputs, result[None].astype(np.float64)))

    def infer_node_datatype(self, model: ModelWrapper) -> None:
        for name in self.onnx_node.output:
            model.set_tensor_datatype(name, self.get_output_datatype())

    def get_exp_cycles(self) -> int:
        return self.unit.cycles

    def get_input_datatype(self, ind: int = 0) -> BaseDataType:
        return datatype(self.unit.in_types[ind])

    def get_output_datatype(self, ind: int = 0) -> BaseDataType:
        return datatype(self.unit.out_type)

    def get_normal_input_shape(self, ind: int = 0) -> Sequence[int]:
        return 1, *self.unit.in_shapes[ind]

    def get_normal_output_shape(self, ind: int = 0) -> Sequence[int]:
        return 1, *self.unit.out_shape

    def get_folded_input_shape(self, ind: int = 0) -> Sequence[int]:
        unit = self.unit
        return 1, *unit.shape[:2], unit.in_shapes[ind][2] // unit.lanes, unit.lanes

    def get_folded_output_shape(self, ind: int = 0) -> Sequence[int]:
        unit = self.unit
        return 1, *unit.out_shape[:2], unit.out_shape[2] // unit.out_lanes, unit.out_lanes

    def get_instream_width(self, ind: int = 0) -> int:
        return self.unit.lanes * self.unit.in_types[ind].bits

    def get_outstream_width(self, ind: int = 0) -> int:
        return self.unit.out_lanes * self.unit.out_type.bits


def _register(kind: type[Unit]) -> type[UnitOp]:
    hints = get_type_hints(kind)
    own = {field.name: hints[field.name] for field in fields(kind) if field.name not in _WIRING}
    op = type(kind.__name__, (UnitOp,), {"kind": kind, "hints": own})
    add_op_to_domain(DOMAIN, op)
    return op


OPS = {name: _register(kind) for name, kind in Unit.kinds.items()}
OPS["Resize"] = OPS["WidthConverter"]  # Its name in format 1


def node(unit: Unit) -> onnx.NodeProto:
    return OPS[type(unit).__name__].node(unit)


def save(network: Pipeline, path: Path) -> None:
    infos = {
        name: helper.make_tensor_value_info(name, TensorProto.DOUBLE, (1, *stream.shape))
        for name, stream in network.streams.items()
    }
    source, sinks = infos.pop(network.source), [infos.pop(name) for name in network.sinks]
    nodes = list(map(node, network.units))
    graph = helper.make_graph(nodes, "irdc", [source], sinks, value_info=list(infos.values()))
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(DOMAIN, 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), path)


def load(path: Path) -> Pipeline:
    try:
        graph = onnx.load(path, format="protobuf").graph
        units = tuple(OPS[node.op_type](node).unit for node in graph.node)
        return Pipeline(units, graph.input[0].name, tuple(output.name for output in graph.output))
    except (DecodeError, IndexError, KeyError, TypeError):
        raise IrdcError(f"{path} is damaged: build the bundle again") from None
