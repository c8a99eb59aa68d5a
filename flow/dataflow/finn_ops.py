"""Hardware layers as custom ops of a FINN graph. This module is their ONNX domain."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, ClassVar, get_origin, get_type_hints

import numpy as np
import onnx
from finn.custom_op.fpgadataflow.hwcustomop import HWCustomOp
from onnx import TensorProto, helper, numpy_helper
from qonnx.core.datatype import BaseDataType, DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import add_op_to_domain

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units import KINDS, Layer
from irdc.model.integer.types import Integer

DOMAIN = "irdc.flow.graph"
_WIRING = ("name", "inputs", "outputs")  # ONNX nodes have these already.


def datatype(kind: Integer) -> BaseDataType:
    return DataType[f"{'' if kind.signed else 'U'}INT{kind.bits}"]


def _attribute_kind(hint: Any) -> str:
    if hint == tuple[str, ...]:
        return "strings"
    return {int: "i", bool: "i", float: "f", str: "s", np.ndarray: "t"}.get(hint, "ints")


class LayerOp(HWCustomOp):
    """FINN's view of a layer. Tensors are NHWC, and hold integers as float32."""

    kind: ClassVar[type[Layer]]
    hints: ClassVar[dict[str, Any]]

    def get_nodeattr_types(self) -> dict:
        own = {name: (_attribute_kind(hint), True, "") for name, hint in self.hints.items()}
        return {**super().get_nodeattr_types(), **own}

    @classmethod
    def node(cls, layer: Layer) -> onnx.NodeProto:
        node = helper.make_node(
            cls.__name__,
            layer.inputs,
            layer.outputs,
            layer.name,
            domain=DOMAIN,
            backend="fpgadataflow",
        )
        for name, hint in cls.hints.items():
            value, kind = getattr(layer, name), None
            if hint is np.ndarray:
                value = numpy_helper.from_array(value)
            elif hint == tuple[str, ...]:
                kind = onnx.AttributeProto.STRINGS
            elif hint is float:
                value = float(value)
            node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
        return node

    @property
    def layer(self) -> Layer:
        values = {}
        for name in self.hints.keys() & {attribute.name for attribute in self.onnx_node.attribute}:
            hint, value = self.hints[name], self.get_nodeattr(name)
            if hint is Integer:
                value = Integer(value[0], bool(value[1]))
            elif hint is not np.ndarray:
                value = (get_origin(hint) or hint)(value)
            values[name] = value
        node = self.onnx_node
        return self.kind(
            name=node.name, inputs=tuple(node.input), outputs=tuple(node.output), **values
        )

    def execute_node(self, context: dict[str, np.ndarray], graph: onnx.GraphProto) -> None:
        layer = self.layer
        result = layer.compute(*(context[name][0].astype(np.int64) for name in layer.inputs))
        context.update(dict.fromkeys(layer.outputs, result[None].astype(np.float32)))

    def infer_node_datatype(self, model: ModelWrapper) -> None:
        for name in self.onnx_node.output:
            model.set_tensor_datatype(name, self.get_output_datatype())

    def get_exp_cycles(self) -> int:
        return self.layer.cycles

    def get_input_datatype(self, ind: int = 0) -> BaseDataType:
        return datatype(self.layer.in_types[ind])

    def get_output_datatype(self, ind: int = 0) -> BaseDataType:
        return datatype(self.layer.out_type)

    def get_normal_input_shape(self, ind: int = 0) -> Sequence[int]:
        return 1, *self.layer.in_shapes[ind]

    def get_normal_output_shape(self, ind: int = 0) -> Sequence[int]:
        return 1, *self.layer.out_shape

    def get_folded_input_shape(self, ind: int = 0) -> Sequence[int]:
        layer = self.layer
        return 1, *layer.shape[:2], layer.in_shapes[ind][2] // layer.lanes, layer.lanes

    def get_folded_output_shape(self, ind: int = 0) -> Sequence[int]:
        layer = self.layer
        return 1, *layer.out_shape[:2], layer.out_shape[2] // layer.out_lanes, layer.out_lanes

    def get_instream_width(self, ind: int = 0) -> int:
        return self.layer.lanes * self.layer.in_types[ind].bits

    def get_outstream_width(self, ind: int = 0) -> int:
        return self.layer.out_lanes * self.layer.out_type.bits


def _register(kind: type[Layer]) -> type[LayerOp]:
    hints = get_type_hints(kind)
    own = {field.name: hints[field.name] for field in fields(kind) if field.name not in _WIRING}
    op = type(kind.__name__, (LayerOp,), {"kind": kind, "hints": own})
    add_op_to_domain(DOMAIN, op)
    return op


_OPS = {kind.__name__: _register(kind) for kind in KINDS}


def to_graph(network: Pipeline) -> ModelWrapper:
    infos = {
        name: helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, *stream.shape))
        for name, stream in network.streams.items()
    }
    source, sinks = infos.pop(network.source), [infos.pop(name) for name in network.sinks]
    nodes = [_OPS[type(layer).__name__].node(layer) for layer in network.layers]
    graph = helper.make_graph(nodes, "irdc", [source], sinks, value_info=list(infos.values()))
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid(DOMAIN, 1)]
    return ModelWrapper(
        helper.make_model(graph, opset_imports=opsets), fix_missing_initializer_valueinfo=False
    )


def from_graph(model: ModelWrapper) -> Pipeline:
    graph = model.graph
    layers = tuple(_OPS[node.op_type](node).layer for node in graph.node)
    return Pipeline(layers, graph.input[0].name, tuple(output.name for output in graph.output))
