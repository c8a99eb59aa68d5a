"""Pictures through the software stages of the flow, each by its own executor, and compared."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import irdc.flow.finn_import  # noqa: F401

# isort: split
import numpy as np
from finn.core.onnx_exec import execute_onnx as execute_finn
from qonnx.core.modelwrapper import ModelWrapper

from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.reference import Reference, Tensors
from irdc.flow.graph import Graph, Operator, onnx_file
from irdc.flow.models import EXPORTED
from irdc.flow.verify.mismatch import MismatchError, RoundingError, describe
from irdc.flow.verify.rounding import Difference
from irdc.hw.driver.bundle import Bundle

if TYPE_CHECKING:
    from torch.nn import Module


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


def _run(
    graph: Graph, finn: FinnStage, image: np.ndarray, tensors: Tensors, follow_qonnx: bool
) -> tuple[list[np.ndarray], list[Difference]]:
    """The outputs, and the operators whose results are not the file's `tensors`.

    With `follow_qonnx` each operator gets the file's own inputs, so that no difference spreads.
    """
    found = []

    def checked(operator: Operator, *values: np.ndarray) -> np.ndarray:
        result = finn.execute(operator, *values)
        if difference := Difference.of(operator, result, tensors):
            found.append(difference)
            return difference.wanted if follow_qonnx else result
        return result

    return graph.evaluate(image, checked), found


def compare_software(
    bundle: Bundle,
    graph: Graph,
    frozen: "Module | None",
    images: Sequence[np.ndarray],
    may_round: bool,
) -> tuple[list[list[np.ndarray]], list[MismatchError]]:
    """The outputs that the RTL must give, and where Brevitas, QONNX and FINN differ.

    With `may_round`, a file from elsewhere gets a `RoundingError` if that is all that differs.
    """
    qonnx, finn = Reference(bundle.folder / EXPORTED), FinnStage(graph)
    # A format 1 bundle may count a foreign file's outputs in other steps than today's would.
    same_steps = qonnx.frozen or qonnx_file.spec_of(qonnx.source.model).heads == bundle.spec.heads
    expected, mismatches = [], []
    for index, image in enumerate(images):
        tensors = qonnx.run(image)
        if frozen is not None:
            from irdc.flow.verify.frozen import first_difference

            if node := first_difference(frozen, qonnx.source, image, tensors):
                mismatches.append(MismatchError("QONNX", "Brevitas", index, f"node {node}"))

        outputs, found = _run(graph, finn, image, tensors, follow_qonnx=False)
        expected.append(outputs)
        wrong = found
        if found and may_round and not qonnx.frozen:
            outputs, found = _run(graph, finn, image, tensors, follow_qonnx=True)
            wrong = [each for each in found if not each.is_rounding(qonnx.source, tensors)]
        places = [describe(each.operator) for each in wrong]
        if not wrong and same_steps:
            places = [f"the output {name!r}" for name in qonnx.check_outputs(tensors, outputs)]
        if places:
            mismatches.append(MismatchError("the FINN graph", "QONNX", index, places[0]))
        elif found:
            share = max(each.share for each in found)
            mismatches.append(RoundingError(index, describe(found[0].operator), share))
    return expected, mismatches
