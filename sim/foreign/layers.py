"""Ordinary Brevitas layers, and their export."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from brevitas import nn as qnn
from brevitas import quant
from brevitas.export import export_qonnx
from torch import Tensor, nn

BINARY = {"weight_quant": quant.SignedBinaryWeightPerTensorConst, "weight_bit_width": 1}


def pixels(**options: Any) -> nn.Module:
    fixed = {"scaling_impl_type": "const", "scaling_init": 1}
    return qnn.QuantIdentity(quant.Uint8ActPerTensorFloat, **fixed | options)


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, **options: Any) -> nn.Module:
    usual = {"padding": (size - 1) // 2, "bias": False, "weight_bit_width": 4}
    return qnn.QuantConv2d(inputs, outputs, size, stride, **usual | options)


def normed(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, **options: Any
) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, size, stride, **options), nn.BatchNorm2d(outputs))


def relu(bits: int = 4, **options: Any) -> nn.Module:
    return qnn.QuantReLU(bit_width=bits, **options)


def signed(bits: int = 4, **options: Any) -> nn.Module:
    return qnn.QuantIdentity(bit_width=bits, **options)


def sign() -> nn.Module:
    return qnn.QuantIdentity(quant.SignedBinaryActPerTensorConst)


def stem(**options: Any) -> nn.Sequential:
    return nn.Sequential(pixels(), normed(3, 8), relu(**options))


def head(inputs: int = 8, outputs: int = 6) -> nn.Module:
    return conv(inputs, outputs, 1, bias=True, weight_bit_width=8)


class Wired(nn.ModuleList):
    """Wired(lambda x, a, b: a(x) + b(x), first, second)."""

    def __init__(self, wiring: Callable[..., Any], *parts: nn.Module) -> None:
        super().__init__(parts)
        self.wiring = wiring

    def forward(self, x: Tensor) -> Any:
        return self.wiring(x, *self)


def lively(network: nn.Module, batch: Tensor) -> nn.Module:
    """In place of training: gains of both signs, and statistics for the batch norms and scales."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.momentum = None
            module.weight.data *= 1 - 2 * (torch.rand_like(module.weight) < 0.2)
            module.bias.data += 0.3 * torch.randn_like(module.bias)
    with torch.no_grad():
        network.train()(batch)
    return network.eval()


def export(
    network: nn.Module,
    batch: Tensor,
    path: Path,
    exporter: Any = export_qonnx,
    count: int = 1,
    **options: Any,
) -> Path:
    """`batch` holds inputs like those that it was trained on."""
    with warnings.catch_warnings(action="ignore"):
        exporter(lively(network, batch), batch[:count], str(path), **{"dynamo": False} | options)
    return path
