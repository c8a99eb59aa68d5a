"""Writes operators as standard ONNX nodes and FINN's own, which FINN's executor runs.

Tensors are channel-last, as FINN's are. They hold integers as float64, in which every sum and
product of the integer graph is exact.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper
from qonnx.core.datatype import BaseDataType, DataType

from irdc.flow.graph.window import NO_PADS, Window
from irdc.model.integer.types import Integer

OPSET = 13
QONNX = "qonnx.custom_op.general"
FINN = "finn.custom_op.fpgadataflow"


def datatype(kind: Integer, bipolar: bool = False) -> BaseDataType:
    """FINN's name for a type."""
    return DataType["BIPOLAR" if bipolar else f"{'' if kind.signed else 'U'}INT{kind.bits}"]


class Form:
    """An ONNX graph under construction. Values are named by strings."""

    def __init__(self, dtype: type = np.float64) -> None:
        self.dtype = np.dtype(dtype)
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.scope = ""  # Starts the name of each new value.
        self.nodes: list[onnx.NodeProto] = []
        self.infos: dict[str, onnx.ValueInfoProto] = {}
        self._arrays: dict[int, tuple[str, np.ndarray]] = {}

    def declare(self, name: str, shape: Sequence[int], element: int | None = None) -> str:
        self.infos[name] = helper.make_tensor_value_info(name, element or self.element, shape)
        return name

    def _fresh(self, shape: Sequence[int], element: int | None) -> str:
        return self.declare(f"{self.scope}/{len(self.infos)}", shape, element)

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(dim.dim_value for dim in self.infos[name].type.tensor_type.shape.dim)

    def stored(self, array: np.ndarray) -> str:
        """An array in its own type. The file holds it once, however often it is asked for."""
        if id(array) not in self._arrays:
            name = self._fresh(array.shape, helper.np_dtype_to_tensor_dtype(array.dtype))
            self._arrays[id(array)] = name, array
        return self._arrays[id(array)][0]

    def indices(self, values: ArrayLike) -> str:
        return self.stored(np.asarray(values, np.int64))

    def constant(self, values: ArrayLike) -> str:
        """Numbers to compute with."""
        if isinstance(values, np.ndarray):
            return self.node("Cast", self.stored(values), to=self.element)
        return self.stored(np.asarray(values, self.dtype))

    def node(
        self,
        op_type: str,
        *inputs: str,
        shape: Sequence[int] | None = None,
        element: int | None = None,
        **attributes: Any,
    ) -> str:
        """Add a node. Its result has the shape of its first input, unless `shape` is given."""
        result = self._fresh(self.shape(inputs[0]) if shape is None else shape, element)
        self.nodes.append(helper.make_node(op_type, inputs, [result], result, **attributes))
        return result

    def reshape(self, value: str, *shape: int) -> str:
        return self.node("Reshape", value, self.indices(shape), shape=shape)

    def transpose(self, value: str, *order: int) -> str:
        shape = self.shape(value)
        return self.node("Transpose", value, perm=order, shape=[shape[axis] for axis in order])

    def gather(self, value: str, indices: ArrayLike, axis: int) -> str:
        shape = list(self.shape(value))
        shape[axis] = np.size(indices)
        return self.node("Gather", value, self.indices(indices), axis=axis, shape=shape)

    def clip(self, value: str, low: int, high: int) -> str:
        return self.node("Clip", value, self.constant(low), self.constant(high))

    def slide(self, value: str, window: Window, fill: int) -> str:
        """Each window's values as one pixel, tap by tap, by FINN's Im2Col."""
        _, rows, columns, channels = self.shape(value)
        size = window.size((rows, columns))
        if window.pads != NO_PADS:
            top, left, bottom, right = window.pads
            pads = self.indices([0, top, left, 0, 0, bottom, right, 0])
            padded = 1, rows + top + bottom, columns + left + right, channels
            value = self.node("Pad", value, pads, self.constant(fill), shape=padded)
        return self.node(
            "Im2Col",
            value,
            shape=(1, *size, window.taps * channels),
            domain=QONNX,
            kernel_size=window.kernel,
            stride=window.stride,
            dilations=window.dilation,
            input_shape=str(self.shape(value)),
        )

    def graph(self, name: str, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.GraphProto:
        ends = {*inputs, *outputs}
        graph = helper.make_graph(
            self.nodes,
            name,
            [self.infos[value] for value in inputs],
            [self.infos[value] for value in outputs],
            [numpy_helper.from_array(array, key) for key, array in self._arrays.values()],
            value_info=[info for value, info in self.infos.items() if value not in ends],
        )
        # Im2Col refuses an input that has no FINN datatype.
        for value in {node.input[0]: None for node in self.nodes if node.op_type == "Im2Col"}:
            annotation = graph.quantization_annotation.add(tensor_name=value)
            annotation.quant_parameter_tensor_names.add(key="finn_datatype", value="FLOAT32")
        return graph

    def model(self, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.ModelProto:
        opsets = [helper.make_opsetid(*each) for each in (("", OPSET), (QONNX, 1), (FINN, 1))]
        return helper.make_model(self.graph("irdc", inputs, outputs), opset_imports=opsets)
