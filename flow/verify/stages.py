"""Pictures through the software stages of the flow, each by its own executor, and compared."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from brevitas.nn import QuantIdentity
from finn.core.onnx_exec import execute_onnx as execute_finn
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx as execute_qonnx

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units import Layer
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.foreign import slack
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import QUANTISERS
from irdc.flow.models import EXPORTED
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.errors import IrdcError

Streams = dict[str, np.ndarray]

SELDOM = 0.01


class MismatchError(IrdcError):
    def __init__(self, stage: str, earlier: str, picture: int, place: str) -> None:
        super().__init__(f"{stage} differs from {earlier}, first at {place}")
        self.picture = picture  # Its index.


def describe(layer: Layer | None) -> str:
    if layer is None:
        return "the shell"
    return f"layer {layer.name}" + (f" ({layer.origin})" if layer.origin else "")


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


def _in_qonnx(layer: Layer, tensors: Streams) -> np.ndarray:
    """The integers that the QONNX graph has for a layer's output."""
    planes = np.rint(tensors[layer.tensor] / layer.scale).reshape(-1, *layer.out_shape[:2])
    return planes.transpose(1, 2, 0).astype(np.int64)


def _only_rounds_otherwise(network: Pipeline, image: np.ndarray, tensors: Streams) -> bool:
    """Whether each layer, given QONNX's own inputs, is off by one step at most, and seldom."""
    values = {network.source: image.astype(np.int64)}
    for layer in network.layers:
        result = layer.compute(*(values[name] for name in layer.inputs))
        if layer.tensor:
            errors = np.abs(result - (result := _in_qonnx(layer, tensors)))
            if errors.max() > 1 or (errors > slack(layer.tensor)).sum() > 1 + SELDOM * errors.size:
                return False
        values |= dict.fromkeys(layer.outputs, result)
    return True


def compare_software(
    bundle: Bundle,
    graph: ModelWrapper,
    network: Pipeline,
    frozen: torch.nn.Module | None,
    images: Sequence[np.ndarray],
    on_rounding: Callable[[MismatchError], None] | None,
) -> tuple[list[Streams], list[MismatchError]]:
    """What the RTL's streams must carry, and where Brevitas, QONNX and FINN differ."""
    qonnx = QonnxStage(bundle.folder / EXPORTED)
    expected, mismatches = [], []
    for index, image in enumerate(images):
        tensors = qonnx.run(image)
        if frozen is not None:
            activations = run_brevitas(frozen, image)
            if len(activations) != len(qonnx.quantisers):
                raise IrdcError(f"{bundle.folder} was built from a different network")
            for node, values in zip(qonnx.quantisers, activations, strict=True):
                if not np.array_equal(values, tensors[node.output[0]]):
                    mismatches.append(
                        MismatchError("QONNX", "Brevitas", index, f"node {node.name}")
                    )

        expected.append(streams := run_finn(graph, image))
        for layer in (layer for layer in network.layers if layer.tensor):
            error = np.abs(_in_qonnx(layer, tensors) - streams[layer.outputs[0]]).max()
            if error > slack(layer.tensor):
                mismatch = MismatchError("the FINN graph", "QONNX", index, describe(layer))
                foreign = not bundle.spec.classes
                if on_rounding and foreign and _only_rounds_otherwise(network, image, tensors):
                    on_rounding(mismatch)
                else:
                    mismatches.append(mismatch)
                break
    return expected, mismatches
