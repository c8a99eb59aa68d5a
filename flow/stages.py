"""One picture through each software stage of the flow, by that stage's own executor."""

import warnings
from pathlib import Path

import numpy as np
import torch
from brevitas.nn import QuantIdentity
from finn.core.onnx_exec import execute_onnx as execute_finn
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx as execute_qonnx

from irdc.flow import qonnx_file
from irdc.flow.lowering.source import Source
from irdc.flow.nodes import QUANTISERS


def _planes(image: np.ndarray) -> np.ndarray:
    return image.transpose(2, 0, 1)[None].astype(np.float32)


def run_brevitas(network: torch.nn.Module, image: np.ndarray) -> list[np.ndarray]:
    """What each activation quantiser gives, in the order in which they run."""
    seen: list[np.ndarray] = []
    hooks = [
        module.register_forward_hook(lambda module, inputs, output: seen.append(output.numpy()))
        for module in network.modules()
        if isinstance(module, QuantIdentity)
    ]
    with torch.no_grad():
        network(torch.from_numpy(_planes(image)))
    for hook in hooks:
        hook.remove()
    return seen


class QonnxStage:
    """qonnx's executor. `quantisers` are the activation quantisers' nodes, in order."""

    def __init__(self, path: Path) -> None:
        source = Source(qonnx_file.load(path))
        self.quantisers = [node for node in source.nodes if node.op_type in QUANTISERS]
        self._model, self._input = ModelWrapper(source.model), source.input
        self._scale = np.float32(source.pixel_scale)

    def run(self, image: np.ndarray) -> dict[str, np.ndarray]:
        with warnings.catch_warnings(action="ignore"):
            feeds = {self._input: _planes(image) * self._scale}
            return execute_qonnx(self._model, feeds, return_full_exec_context=True)


def run_finn(graph: ModelWrapper, image: np.ndarray) -> dict[str, np.ndarray]:
    """What each stream of a FINN graph carries, as [rows, columns, channels]."""
    feeds = {graph.graph.input[0].name: image[None].astype(np.float32)}
    context = execute_finn(graph, feeds, return_full_exec_context=True)
    return {
        name: values[0].astype(np.int32) for name, values in context.items() if values is not None
    }
