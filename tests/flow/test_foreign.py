"""Brevitas networks that irdc's own layers did not build."""

import numpy as np
import pytest
import torch
from brevitas import nn as qnn
from brevitas.quant import (
    Int8ActPerTensorFloat,
    SignedBinaryActPerTensorConst,
    SignedBinaryWeightPerTensorConst,
    Uint8ActPerTensorFloat,
)
from brevitas_examples.bnn_pynq.models import model_with_cfg
from torch import nn

from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.frontend.lowering import lower

BINARY = {"weight_quant": SignedBinaryWeightPerTensorConst, "bias": False}


def fixed(bits, top, signed=True):
    kind = Int8ActPerTensorFloat if signed else Uint8ActPerTensorFloat
    return qnn.QuantIdentity(kind, bit_width=bits, scaling_impl_type="const", scaling_init=top)


def pixels():
    return fixed(8, 1.0, signed=False)


def sign():
    return qnn.QuantIdentity(SignedBinaryActPerTensorConst)


def calibrated(network, size, channels=3):
    """Give the batch norms real statistics, and gains of both signs."""
    for module in network.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            module.momentum = None
            nn.init.normal_(module.weight)
            nn.init.normal_(module.bias, std=0.3)
    with torch.no_grad():
        network.train()(torch.rand(16, channels, *size))
    return network.eval()


def differences(path, network, size, channels=3):
    """Between the hardware layers and Brevitas, in steps of the output."""
    given = np.random.default_rng(0).integers(0, 256, (*size, channels), np.uint8)
    image = np.broadcast_to(given, (*size, 3))
    model = qonnx_file.load(path)
    layers = lower(model)
    found = layers.evaluate(image)[0]
    with torch.no_grad():
        real = network(torch.tensor(given).permute(2, 0, 1)[None] / 255)
    expected = (
        (real / qonnx_file.spec_of(model).heads[0].scale[0])
        .round()
        .reshape(-1, *found.shape[:2])
        .permute(1, 2, 0)
        .numpy()
    )
    assert expected.std() > 10
    assert np.abs(CpuNetwork(model).run(image)[0] - expected).max() <= 1
    return np.abs(found - expected)


def test_a_network_shaped_like_cnv(saved):
    torch.manual_seed(0)
    network = nn.Sequential(
        *(pixels(), qnn.QuantConv2d(3, 8, 3, **BINARY), nn.BatchNorm2d(8), sign()),
        *(qnn.QuantConv2d(8, 9, 3, **BINARY), nn.BatchNorm2d(9), sign(), nn.MaxPool2d(2)),
        *(qnn.QuantConv2d(9, 16, 3, **BINARY), nn.BatchNorm2d(16), sign(), nn.Flatten()),
        *(qnn.QuantLinear(16 * 3 * 4, 32, **BINARY), nn.BatchNorm1d(32), sign()),
        *(qnn.QuantLinear(32, 10, **BINARY), nn.BatchNorm1d(10), fixed(10, 8.0)),
    )
    path = saved(calibrated(network, (14, 17)), (14, 17))
    assert differences(path, network, (14, 17)).max() <= 1


class Residual(nn.Module):
    def __init__(self, channels, shared=True):
        super().__init__()
        conv = qnn.QuantConv2d(channels, channels, 3, padding=2, dilation=2, weight_bit_width=4)
        self.body = nn.Sequential(conv, nn.BatchNorm2d(channels), fixed(6, 4.0 if shared else 3.0))
        self.entry = fixed(6, 4.0)

    def forward(self, x):
        x = self.entry(x)
        return x + self.body(x)


def test_a_residual_network_with_odd_channels(saved):
    torch.manual_seed(0)
    network = nn.Sequential(
        *(pixels(), qnn.QuantConv2d(3, 7, 3, stride=2, padding=1), nn.BatchNorm2d(7), Residual(7)),
        qnn.QuantReLU(bit_width=4, scaling_impl_type="const", scaling_init=3.7),
        *(qnn.QuantConv2d(7, 5, 1), fixed(8, 2.0)),
    )
    path = saved(calibrated(network, (13, 22)), (13, 22))
    # Its gains are not dyadic, so a sum within a hair of a tie may round the other way.
    assert (differences(path, network, (13, 22)) > 0).mean() < 0.02


class Branches(nn.ModuleList):
    def forward(self, x):
        return torch.cat([branch(x) for branch in self], 1)


def conv(inputs, outputs, size, bits, **options):
    weights = BINARY if bits == 1 else {"weight_bit_width": bits}
    return qnn.QuantConv2d(inputs, outputs, size, **weights, **options), nn.BatchNorm2d(outputs)


@pytest.mark.parametrize(
    "layers",
    [
        lambda: (sign(), nn.ConstantPad2d(1, -1), *conv(5, 6, 3, 4)),
        lambda: (sign(), nn.MaxPool2d(3, 2, 1), nn.Flatten(), qnn.QuantLinear(5 * 5 * 6, 9)),
        lambda: (sign(), *conv(5, 5, 3, 1, groups=5), sign(), *conv(5, 7, 1, 1)),
        lambda: (fixed(5, 2.0), *conv(5, 5, 3, 4, groups=5, padding=2, dilation=2, stride=2)),
        lambda: (
            fixed(8, 2.0),
            nn.MaxPool2d(3, 2, ceil_mode=True),
            nn.MaxPool2d(2, 1, dilation=2),
        ),
        lambda: (fixed(8, 2.0), nn.AvgPool2d(2), fixed(8, 1.1), *conv(5, 4, 1, 3)),
        lambda: (
            fixed(8, 2.0),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            fixed(8, 0.3),
            qnn.QuantLinear(5, 9),
        ),
        lambda: (
            fixed(7, 2.0),
            Branches(
                [
                    nn.Identity(),
                    nn.Sequential(*conv(5, 3, 1, 4), fixed(6, 1.0)),
                    nn.MaxPool2d(3, 1, 1),
                ]
            ),
        ),
    ],
    ids=[
        "bit-planes",
        "pooled-signs",
        "binary-depthwise",
        "depthwise",
        "overlapping",
        "average",
        "global",
        "concat",
    ],
)
def test_other_layers(saved, layers):
    torch.manual_seed(0)
    network = nn.Sequential(pixels(), *conv(3, 5, 1, 8), *layers())
    path = saved(calibrated(network, (10, 11)), (10, 11))
    assert differences(path, network, (10, 11)).max() <= 1


@pytest.mark.parametrize(
    ("name", "channels", "side"), [("cnv_1w1a", 3, 32), ("tfc_1w1a", 1, 28), ("tfc_1w2a", 1, 28)]
)
def test_brevitas_examples_with_their_own_inputs_and_outputs(saved, name, channels, side):
    torch.manual_seed(0)
    network = calibrated(model_with_cfg(name, pretrained=False)[0], (side, side), channels)
    path = saved(network, (side, side), channels=channels)
    assert differences(path, network, (side, side), channels).max() <= 1
