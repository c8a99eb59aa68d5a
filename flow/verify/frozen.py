"""The frozen Brevitas network against its QONNX file. Only this stage needs PyTorch."""

from collections.abc import Mapping

import numpy as np
import torch
from brevitas.nn import QuantIdentity

from irdc.flow.frontend import gates
from irdc.flow.frontend.nodes import QUANTISERS
from irdc.flow.frontend.source import Source
from irdc.hw.driver.errors import IrdcError
from irdc.model.integer.gate import DynamicScale


def _activations(
    network: torch.nn.Module, image: np.ndarray, whole_gates: bool
) -> list[np.ndarray]:
    """What each activation quantiser gives, in the order in which they run."""
    hidden = {
        module
        for gate in network.modules()
        if whole_gates and isinstance(gate, DynamicScale)
        for module in set(gate.modules()) - set(gate.output.modules())
    }
    seen: list[np.ndarray] = []
    hooks = [
        module.register_forward_hook(lambda module, inputs, output: seen.append(output.numpy()))
        for module in network.modules()
        if isinstance(module, QuantIdentity) and module not in hidden
    ]
    with torch.no_grad():
        network(torch.from_numpy(image.transpose(2, 0, 1)[None].astype(np.float32)))
    for hook in hooks:
        hook.remove()
    return seen


def first_difference(
    network: torch.nn.Module, source: Source, image: np.ndarray, tensors: Mapping[str, np.ndarray]
) -> str | None:
    """The name of the first activation quantiser at which the file's `tensors` differ."""
    quantisers = [node for node in source.nodes if node.op_type in QUANTISERS]
    activations = _activations(network, image, any(map(gates.is_gate, source.nodes)))
    if len(activations) != len(quantisers):
        raise IrdcError("the bundle was built from a different network")
    for node, values in zip(quantisers, activations, strict=True):
        if not np.array_equal(values, tensors[node.output[0]]):
            return node.name
    return None
