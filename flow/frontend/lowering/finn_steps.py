"""FINN's import, streamlining and lowering, on one segment of a QONNX graph."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import irdc.flow.finn_import  # noqa: F401

# isort: split
import numpy as np
import onnx
from finn.transformation.qonnx.convert_qonnx_to_finn import ConvertQONNXtoFINN
from finn.transformation.streamline import Streamline, absorb
from finn.util.logging import log
from onnx import TensorProto, helper, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation
from qonnx.transformation.infer_shapes import InferShapes
from qonnx.transformation.lower_convs_to_matmul import LowerConvsToMatMul

from irdc.flow.frontend.lowering.source import Source
from irdc.flow.graph import Tensor
from irdc.flow.graph.form import datatype

log.setLevel(logging.ERROR)

STEPS = InferShapes, ConvertQONNXtoFINN, Streamline, LowerConvsToMatMul
# These move the signs of gains into the weights, and check each weight in Python: half a minute
# for the flagship. `specialise` handles the signs instead.
SKIPPED = (
    absorb.Absorb1BitMulIntoConv,
    absorb.Absorb1BitMulIntoMatMul,
    absorb.FactorOutMulSignMagnitude,
)


class _InPlace(ModelWrapper):
    """Transformed in place, and cleaned up only after a change: that is most of FINN's time."""

    def transform(self, transformation: Transformation, *args: Any, **options: Any) -> "_InPlace":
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
    segment: Sequence[onnx.NodeProto],
    tensor: Tensor,
    gain: np.ndarray,
    bias: np.ndarray,
) -> ModelWrapper:
    """The segment as a model of its own, which takes `tensor` and starts by scaling it."""
    (start,) = source.live_inputs(segment[0])
    end, rank = segment[-1].output[0], len(source.shapes[start])
    gain, bias = (
        values.astype(np.float32).reshape(() if values.size == 1 else (1, -1, 1, 1)[:rank])
        for values in (gain, bias)
    )
    nodes = [
        helper.make_node("Mul", ["stream", "stream_gain"], ["scaled" if bias.any() else start])
    ]
    if bias.any():
        nodes.append(helper.make_node("Add", ["scaled", "stream_bias"], [start]))
    for node in segment:
        nodes += _with_weights(source, node)
    names = {name for node in nodes for name in node.input} & source.constants.keys()
    graph = helper.make_graph(
        nodes,
        "segment",
        [helper.make_tensor_value_info("stream", TensorProto.FLOAT, source.shapes[start])],
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, source.shapes[end])],
        [
            numpy_helper.from_array(gain, "stream_gain"),
            numpy_helper.from_array(bias, "stream_bias"),
            *(numpy_helper.from_array(source.constants[name], name) for name in sorted(names)),
        ],
    )
    whole = source.model
    model = _InPlace(
        helper.make_model(graph, opset_imports=whole.opset_import, ir_version=whole.ir_version)
    )
    model.set_tensor_datatype("stream", datatype(tensor.type, tensor.bipolar))
    return model.cleanup()


def streamline(model: ModelWrapper) -> ModelWrapper:
    with warnings.catch_warnings(action="ignore"):
        for step in STEPS:
            model = model.transform(step())
    return model
