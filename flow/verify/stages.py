"""Pictures through the software stages of the flow, each by its own executor, and compared."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import irdc.flow.finn_import  # noqa: F401

# isort: split
import numpy as np
from finn.core.onnx_exec import execute_onnx as execute_finn
from qonnx.core.modelwrapper import ModelWrapper

from irdc.flow.frontend.foreign import slack
from irdc.flow.frontend.reference import Reference
from irdc.flow.graph import Graph, Operator, onnx_file
from irdc.flow.models import EXPORTED
from irdc.flow.verify.mismatch import MismatchError, describe
from irdc.hw.driver.bundle import Bundle

if TYPE_CHECKING:
    from torch.nn import Module

Tensors = dict[str, np.ndarray]

SELDOM = 0.01


class FinnStage:
    """FINN's executor, on FINN's own operators and standard ones.

    It is given one operator's nodes at a time, since it keeps every value that it computes.
    """

    def __init__(self, graph: Graph) -> None:
        self._models = {}
        for operator in graph.operators:
            inputs = list(dict.fromkeys(operator.inputs))
            form = onnx_file.write(inputs, [operator])
            model = form.model([tensor.name for tensor in inputs], [operator.name])
            self._models[operator.name] = ModelWrapper(model)

    def execute(self, operator: Operator, *values: np.ndarray) -> np.ndarray:
        inputs = zip(operator.inputs, values, strict=True)
        feeds = {tensor.name: value[None].astype(np.float64) for tensor, value in inputs}
        return execute_finn(self._models[operator.name], feeds)[operator.name][0].astype(np.int64)


def _in_qonnx(operator: Operator, tensors: Tensors) -> np.ndarray | None:
    """The integers that the QONNX file has for an operator's output, if it has that tensor."""
    if not operator.reference or operator.reference.tensor not in tensors:
        return None
    name, scale, bias = operator.reference
    real = tensors[name].reshape(-1, *operator.out_shape[:2]).transpose(1, 2, 0)
    return np.rint((real - bias) / np.where(scale, scale, 1)).astype(np.int64)


def _differences(
    graph: Graph, finn: FinnStage, image: np.ndarray, tensors: Tensors, follow_qonnx: bool
) -> tuple[list[np.ndarray], dict[Operator, tuple[int, int]]]:
    """The outputs, and for each operator that differs, by how much and in how many values.

    With `follow_qonnx` each operator gets QONNX's own inputs, so that no difference spreads.
    """
    found = {}

    def checked(operator: Operator, *values: np.ndarray) -> np.ndarray:
        result = finn.execute(operator, *values)
        if (wanted := _in_qonnx(operator, tensors)) is None:
            return result
        assert operator.reference
        errors = np.abs(result - wanted)
        if count := int((errors > slack(operator.reference.tensor)).sum()):
            found[operator] = int(errors.max()), count
        return wanted if follow_qonnx else result

    return graph.evaluate(image, checked), found


def _beyond_rounding(
    graph: Graph, finn: FinnStage, image: np.ndarray, tensors: Tensors
) -> Operator | None:
    """The first operator that, on QONNX's own inputs, is off by more than a step, or often."""
    _, found = _differences(graph, finn, image, tensors, follow_qonnx=True)
    for operator, (worst, count) in found.items():
        if worst > 1 or count > 1 + SELDOM * np.prod(operator.out_shape):
            return operator
    return None


def compare_software(
    bundle: Bundle,
    graph: Graph,
    frozen: "Module | None",
    images: Sequence[np.ndarray],
    on_rounding: Callable[[MismatchError], None] | None,
) -> tuple[list[list[np.ndarray]], list[MismatchError]]:
    """The outputs that the RTL must give, and where Brevitas, QONNX and FINN differ."""
    qonnx, finn = Reference(bundle.folder / EXPORTED), FinnStage(graph)
    expected, mismatches = [], []
    for index, image in enumerate(images):
        tensors = qonnx.run(image)
        if frozen is not None:
            from irdc.flow.verify.frozen import first_difference

            if node := first_difference(frozen, qonnx.source, image, tensors):
                mismatches.append(MismatchError("QONNX", "Brevitas", index, f"node {node}"))

        outputs, found = _differences(graph, finn, image, tensors, follow_qonnx=False)
        expected.append(outputs)
        if not found:
            places = (f"the output {name!r}" for name in qonnx.check_outputs(tensors, outputs))
            mismatches += [MismatchError("the FINN graph", "QONNX", index, x) for x in places]
        else:
            first = next(iter(found))
            may_round = on_rounding and not qonnx.frozen
            wrong = _beyond_rounding(graph, finn, image, tensors) if may_round else first
            mismatch = MismatchError("the FINN graph", "QONNX", index, describe(wrong or first))
            (mismatches.append if wrong or not on_rounding else on_rounding)(mismatch)
    return expected, mismatches
