"""FINN's import, streamlining and lowering, on one chain of a QONNX graph."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from finn.transformation.fpgadataflow.convert_to_hw.binary_matrix_vector_activation import (
    InferBinaryMatrixVectorActivation,
)
from finn.transformation.fpgadataflow.convert_to_hw.conv_inp_gen import InferConvInpGen
from finn.transformation.fpgadataflow.convert_to_hw.quantized_matrix_vector_activation import (
    InferQuantizedMatrixVectorActivation,
)
from finn.transformation.fpgadataflow.convert_to_hw.thresholding import InferThresholdingLayer
from finn.transformation.qonnx.convert_qonnx_to_finn import ConvertQONNXtoFINN
from finn.transformation.streamline import Streamline, absorb
from finn.util.logging import log
from onnx import TensorProto, helper, numpy_helper
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation
from qonnx.transformation.bipolar_to_xnor import ConvertBipolarMatMulToXnorPopcount
from qonnx.transformation.infer_data_layouts import InferDataLayouts
from qonnx.transformation.infer_datatypes import InferDataTypes
from qonnx.transformation.infer_shapes import InferShapes
from qonnx.transformation.lower_convs_to_matmul import LowerConvsToMatMul

from irdc.flow.dataflow.finn_ops import datatype
from irdc.flow.frontend.lowering.source import Source
from irdc.model.integer.types import Integer

log.setLevel(logging.ERROR)

STEPS = (
    InferShapes,
    ConvertQONNXtoFINN,
    Streamline,
    LowerConvsToMatMul,
    ConvertBipolarMatMulToXnorPopcount,
    InferDataLayouts,
    InferThresholdingLayer,
    InferBinaryMatrixVectorActivation,
    InferQuantizedMatrixVectorActivation,
    InferConvInpGen,
    InferDataTypes,
)
# These move the signs of gains into the weights, and check each weight in Python: half a minute
# for the flagship. `specialise` handles the signs instead.
SKIPPED = (
    absorb.Absorb1BitMulIntoConv,
    absorb.Absorb1BitMulIntoMatMul,
    absorb.FactorOutMulSignMagnitude,
)


class _Chain(ModelWrapper):
    """Transformed in place, and cleaned up only after a change: that is most of FINN's time."""

    def transform(self, transformation: Transformation, *args: Any, **options: Any) -> "_Chain":
        if isinstance(transformation, SKIPPED):
            return self
        before = [node.SerializeToString() for node in self.graph.node]
        # Some transformations return a plain ModelWrapper, which would skip nothing from then on.
        self.model = super().transform(transformation, make_deepcopy=False, cleanup=False).model
        changed = before != [node.SerializeToString() for node in self.graph.node]
        return self.cleanup() if changed and options.get("cleanup", True) else self


def _with_weights(source: Source, node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The nodes that quantise and transpose a node's weights, and then the node."""
    for name in node.input:
        if name in source.producers and name not in source.live:
            yield from _with_weights(source, source.producers[name])
    yield node


def extract(
    source: Source,
    chain: Sequence[onnx.NodeProto],
    kind: Integer,
    affine: tuple[np.ndarray, np.ndarray] | None,
) -> ModelWrapper:
    """The chain as a model of its own, whose input is ±1, or integers with a gain and a bias."""
    (start,) = source.live_inputs(chain[0])
    end, rank = chain[-1].output[0], len(source.shapes[start])
    gain, bias = (
        values.astype(np.float32).reshape(() if values.size == 1 else (1, -1, 1, 1)[:rank])
        for values in affine or (np.ones(1), np.zeros(1))
    )
    nodes = [
        helper.make_node("Mul", ["stream", "stream_gain"], ["scaled" if bias.any() else start])
    ]
    if bias.any():
        nodes.append(helper.make_node("Add", ["scaled", "stream_bias"], [start]))
    for node in chain:
        nodes += _with_weights(source, node)
    names = {name for node in nodes for name in node.input} & source.constants.keys()
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("stream", TensorProto.FLOAT, source.shapes[start])],
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, source.shapes[end])],
        [
            numpy_helper.from_array(gain, "stream_gain"),
            numpy_helper.from_array(bias, "stream_bias"),
            *(numpy_helper.from_array(source.constants[name], name) for name in sorted(names)),
        ],
    )
    whole = source.model
    model = _Chain(
        helper.make_model(graph, opset_imports=whole.opset_import, ir_version=whole.ir_version)
    )
    model.set_tensor_datatype("stream", datatype(kind) if affine else DataType["BIPOLAR"])
    return model.cleanup()


def lower_chain(model: ModelWrapper) -> ModelWrapper:
    with warnings.catch_warnings(action="ignore"):
        for step in STEPS:
            model = model.transform(step())
    return model
