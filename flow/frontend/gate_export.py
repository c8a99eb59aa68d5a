"""Exports each dynamic scale factor of a frozen network as one node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch

from irdc.flow.frontend import gates
from irdc.flow.graph import Tensor
from irdc.flow.graph.ops.dynamic_scale import BYTE, DynamicScale
from irdc.model.integer import gate

DOMAIN = "irdc"  # Of the placeholders, none of which stays in the file.


class _Placeholder(torch.autograd.Function):
    """What PyTorch's exporter writes for gate number `index`."""

    @staticmethod
    def forward(context: Any, u: torch.Tensor, index: int) -> torch.Tensor:
        return u.clone()

    @staticmethod
    def symbolic(graph: Any, u: Any, index: int) -> Any:
        return graph.op(f"{DOMAIN}::DynamicScale", u, index_i=index).setType(u.type())


def _integers(values: torch.Tensor) -> np.ndarray:
    return values.detach().numpy().astype(np.int64).ravel()


def _operator(module: gate.DynamicScale, rows: int, columns: int) -> DynamicScale:
    steps: list[Any] = [*module.channel, *module.spatial]
    across, channel, within, spatial = steps
    return DynamicScale(
        name="",
        inputs=(Tensor("", (rows, columns, within.in_channels), BYTE),),
        channel_kernel=tuple(_integers(across.weight).tolist()),
        spatial_kernel=_integers(within.weight),
        sigmoid=_integers(module.sigmoid),
        mean_shift=module.mean.shift,
        channel_shift=channel.shift,
        spatial_shift=spatial.shift,
        gate_shift=module.argument.shift,
    )


@contextmanager
def whole_gates(network: torch.nn.Module) -> Iterator[Callable[[onnx.ModelProto], None]]:
    """Inside it, gates export as placeholders. It gives a function that fills those in."""
    modules = [module for module in network.modules() if isinstance(module, gate.DynamicScale)]
    operators: dict[int, DynamicScale] = {}

    def forward(index: int, u: torch.Tensor) -> torch.Tensor:
        operators[index] = _operator(modules[index], *map(int, u.shape[2:]))
        return modules[index].output(_Placeholder.apply(u, index))

    def fill_in(model: onnx.ModelProto) -> None:
        for node in (node for node in model.graph.node if node.domain == DOMAIN):
            operator = operators[node.attribute[0].i]
            inputs = (operator.input._replace(name=node.input[0]),)
            wired = replace(operator, name=node.output[0], inputs=inputs, origin=node.name)
            node.CopyFrom(gates.node(wired))
        for opset in [opset for opset in model.opset_import if opset.domain == DOMAIN]:
            model.opset_import.remove(opset)

    for index, module in enumerate(modules):
        module.forward = partial(forward, index)  # type: ignore[method-assign]
    try:
        yield fill_in
    finally:
        for module in modules:
            del module.forward
