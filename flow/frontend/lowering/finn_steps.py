"""FINN's import, streamlining and lowering, on one layer and the batch norm and scales after it."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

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
from qonnx.transformation.general import GiveReadableTensorNames, GiveUniqueNodeNames
from qonnx.transformation.infer_shapes import InferShapes
from qonnx.transformation.lower_convs_to_matmul import LowerConvsToMatMul

from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.lowering.values import RefusalError, require
from irdc.flow.frontend.nodes import MULTI_BIT, attributes
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.windows import conv_options, window_of

log.setLevel(logging.ERROR)

STEPS = InferShapes, ConvertQONNXtoFINN, Streamline
SKIPPED = (
    GiveReadableTensorNames,
    GiveUniqueNodeNames,
    # These move the signs of gains into the weights, and check each weight in Python: half a
    # minute for the flagship. `rounding.rising` does that instead.
    absorb.Absorb1BitMulIntoConv,
    absorb.Absorb1BitMulIntoMatMul,
    absorb.FactorOutMulSignMagnitude,
)


class Layer(NamedTuple):
    """gain·(weights ∗ x) + bias. The weights are integers, unless a filter has several scales."""

    weights: np.ndarray  # [filters, rows, columns, channels of a group]
    gain: np.ndarray
    bias: np.ndarray


class _InPlace(ModelWrapper):
    """Transformed in place. Most of FINN's time would go on tidying what has not changed."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__(model)
        self._left: dict[type, list[bytes]] = {}  # The nodes as each transformation left them.

    def _nodes(self) -> list[bytes]:
        return [node.SerializeToString() for node in self.graph.node]

    def transform(self, transformation: Transformation, *args: Any, **options: Any) -> "_InPlace":
        kind, before = type(transformation), self._nodes()
        if kind in SKIPPED or self._left.get(kind) == before:
            return self
        # Some transformations return a plain ModelWrapper, which would skip nothing from then on.
        self.model = super().transform(transformation, make_deepcopy=False, cleanup=False).model
        self._left[kind] = after = self._nodes()
        return self.cleanup() if after != before and options.get("cleanup", True) else self


def _finn_folds(source: Source, layer: onnx.NodeProto) -> bool:
    """Whether FINN's import can take the layer's weights through their quantiser."""
    quantiser = source.producers.get(layer.input[1])
    if quantiser is None or layer.op_type == "ConvTranspose":
        return False
    scale = source.constants[quantiser.input[1]]
    by_filter = layer.op_type == "Conv" and scale.shape[1:] == (1, 1, 1)
    centred = quantiser.op_type not in MULTI_BIT or not source.quantiser(quantiser).zero.any()
    return centred and (scale.size == 1 or by_filter)


def _with_integer_weights(source: Source, editor: Editor, layer: onnx.NodeProto) -> None:
    """The layer as a product of integers, then a scale for each filter, then its bias."""
    (integers, steps), options = source.quantised(layer.input[1]), attributes(layer)
    steps, op_type = np.broadcast_to(steps, integers.shape), layer.op_type
    if op_type in ("Gemm", "MatMul"):
        if options.get("transB"):
            integers, steps = integers.T, steps.T
        op_type, steps = "MatMul", steps * options.get("alpha", 1)
    axis = int(op_type != "Conv")
    each = np.moveaxis(steps, axis, 0).reshape(steps.shape[axis], -1)
    by_filter = (each == each[:, :1]).all()
    filters = source.shapes[layer.output[0]][1]
    shape = (1, -1) if op_type == "MatMul" else (1, -1, 1, 1)
    kept = options if op_type != "MatMul" else {}
    sums = editor.add(op_type, layer.input[0], integers if by_filter else integers * steps, **kept)
    scaled = editor.add(
        "Mul", sums, np.resize(each[:, 0] if by_filter else 1.0, filters).reshape(shape)
    )
    bias = source.constant(layer.input[2]) * options.get("beta", 1) if any(layer.input[2:]) else 0.0
    editor.add("Add", scaled, np.resize(bias, filters).reshape(shape), output=layer.output[0])


def _extract(source: Source, nodes: Sequence[onnx.NodeProto]) -> ModelWrapper:
    """The nodes as a model of their own."""
    layer, whole = nodes[0], source.model
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, source.shapes[name])]
        for name in (layer.input[0], nodes[-1].output[0])
    )
    graph = helper.make_graph([], "layer", inputs, outputs)
    model = helper.make_model(graph, opset_imports=whole.opset_import, ir_version=whole.ir_version)
    editor = Editor(model)
    editor.origin = f"{layer.name}/weights"  # Unlike any name in the whole graph.
    if layer.op_type == "Conv":
        options = conv_options(window_of(source, layer), attributes(layer).get("group", 1))
        layer = helper.make_node("Conv", layer.input, layer.output, layer.name, **options)
    if _finn_folds(source, layer):
        editor.nodes += source.producers[layer.input[1]], layer
    else:
        _with_integer_weights(source, editor, layer)
    editor.nodes += nodes[1:]
    names = {name for node in editor.nodes for name in node.input} & source.constants.keys()
    model.graph.initializer.extend(
        numpy_helper.from_array(source.constants[n], n) for n in sorted(names)
    )
    editor.finish()
    return _InPlace(model).cleanup()


def _weights(
    node: onnx.NodeProto, stored: np.ndarray, layer: onnx.NodeProto, source: Source
) -> np.ndarray:
    """From the layout in which FINN left them."""
    if node.op_type == "MatMul":
        kernel = source.shapes[layer.input[1]][2:] or (1, 1)
        return stored.T.reshape(stored.shape[1], *kernel, -1)
    if node.op_type == "Conv":
        return stored.transpose(0, 2, 3, 1)
    by_group = np.stack(np.split(stored, attributes(node).get("group", 1)))
    return by_group.transpose(0, 2, 3, 4, 1).reshape(-1, *stored.shape[2:], by_group.shape[1])


def streamline(source: Source, nodes: Sequence[onnx.NodeProto]) -> Layer:
    """`nodes` are a layer, and then any that scale and shift each of its channels."""
    # Of a grouped convolution, FINN's lowering would make one matrix that is nearly all zeros.
    dense = attributes(nodes[0]).get("group", 1) == 1
    try:
        with warnings.catch_warnings(action="ignore"):
            model = _extract(source, nodes)
            for step in (*STEPS, *[LowerConvsToMatMul] * dense):
                model = model.transform(step())
    except Exception as error:  # FINN refuses with assertions, and errors of every type.
        raise RefusalError(f"FINN cannot lower it: {error}") from error

    weights, gain, bias = np.zeros(0), np.ones(1), np.zeros(1)
    for node in model.graph.node:
        if node.op_type not in ("Identity", "Im2Col", "Transpose"):
            stored = model.get_initializer(node.input[1])
            if node.op_type == "Mul":
                gain, bias = gain * stored.ravel(), bias * stored.ravel()
            elif node.op_type == "Add":
                bias = bias + stored.ravel()
            else:
                require(not weights.size and not any(node.input[2:]), "FINN leaves it unfinished")
                weights = _weights(node, stored, nodes[0], source)
    return Layer(weights, gain, bias)
