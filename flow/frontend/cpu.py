"""The `cpu` back end: the exported network, run by ONNX Runtime.

Every intermediate of a frozen network is an integer below 2**24, so float32 gives the same result
in whatever order it adds.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import QUANTISERS, UnsupportedError
from irdc.flow.frontend.quantiser import Quantiser
from irdc.hw.driver.errors import IrdcError

# An operator, and the constants that follow its running input.
Step = tuple[str, tuple[float | np.ndarray, ...]]


def _steps(node: onnx.NodeProto, constants: Mapping[str, np.ndarray]) -> list[Step]:
    """Standard operators that do what a quantiser does."""
    scale = constants[node.input[1]]
    scaled = bool((scale != 1).any())
    steps: list[Step]
    if node.op_type == "BipolarQuant":
        # sign(0) is +1, so go through the floor, which makes every negative value -1 or less.
        steps = [("Floor", ()), ("Clip", (-1, 0)), ("Mul", (2,)), ("Add", (1,))]
    else:
        quantiser = Quantiser.of(node, constants)
        steps = [("Div", (scale,))] if scaled else []
        steps += [(quantiser.rounding, ()), ("Clip", (quantiser.low, quantiser.high))]
    return [*steps, ("Mul", (scale,))] if scaled else steps


def _standard_nodes(
    graph: onnx.GraphProto, constants: Mapping[str, np.ndarray]
) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        if node.op_type not in QUANTISERS:
            if node.domain:
                raise UnsupportedError(node, "it is neither a standard operator nor a quantiser")
            yield node
            continue
        value, result = node.input[0], node.output[0]
        for index, (operator, operands) in enumerate(_steps(node, constants)):
            names = [f"{result}:{index}:{position}" for position in range(len(operands))]
            for name, operand in zip(names, operands, strict=True):
                tensor = numpy_helper.from_array(np.asarray(operand, np.float32))
                yield helper.make_node("Constant", [], [name], value=tensor)
            yield helper.make_node(operator, [value, *names], [value := f"{result}:{index}"])
        yield helper.make_node("Identity", [value], [result])


class CpuNetwork:
    """Runs a QONNX model on letterboxed pictures, and gives each head as the accelerator does."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph, source = model.graph, Source(model)
        constants = source.constants
        self.spec = qonnx_file.spec_of(model)
        self._input = source.input
        self._pixel_scale = np.float32(source.pixel_scale)
        self._output_scales = source.output_scales
        nodes = list(_standard_nodes(graph, constants))
        standard = helper.make_model(
            helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer),
            opset_imports=[opset for opset in model.opset_import if not opset.domain],
            ir_version=model.ir_version,
        )
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(standard.SerializeToString(), options)
        except Exception as error:  # Its errors have no base class of their own.
            raise IrdcError(
                f"ONNX Runtime refuses the model: {str(error).splitlines()[0]}"
            ) from None

    def run(self, image: np.ndarray) -> list[np.ndarray]:
        """uint8 [height, width, 3] to one int16 [rows, columns, channels] for each head."""
        planes = image.transpose(2, 0, 1)[None].astype(np.float32, order="C") * self._pixel_scale
        outputs = self._session.run(None, {self._input: planes})
        return [
            np.rint(output / scale)
            .astype(np.int16)
            .reshape(head.channels, head.rows, head.columns)
            .transpose(1, 2, 0)
            for output, scale, head in zip(
                outputs, self._output_scales, self.spec.heads, strict=True
            )
        ]
