"""Random Brevitas networks: their hardware layers compute what the file does."""

import random

import numpy as np
import pytest
import torch
from brevitas import nn as qnn
from brevitas import quant
from torch import nn

from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.frontend.lowering import lower

# Every scale is a power of two, so that sums are exact and often land on ties.
WEIGHTS = {
    1: quant.SignedBinaryWeightPerTensorConst.let(scaling_const=0.25),
    2: quant.Int8WeightPerTensorFixedPoint.let(bit_width=2),
    4: quant.Int8WeightPerTensorFixedPoint.let(bit_width=4, scaling_per_output_channel=True),
}


def fixed(bits, step, signed=True):
    top = step * (2 ** (bits - 1) if signed else 2**bits - 1)
    return qnn.QuantIdentity(
        bit_width=bits, signed=signed, scaling_impl_type="const", scaling_init=top
    )


class Affine(nn.Module):
    """In place of a batch norm: it centres and roughly scales the first batch that it sees."""

    def forward(self, x):
        if not hasattr(self, "gain"):
            signs = torch.randint(2, (1, x.shape[1], 1, 1)) * 2 - 1
            self.gain = signs * (x.std() + 1e-3).log2().round().neg().exp2()
            self.bias = (-16 * self.gain * x.mean((0, 2, 3), keepdim=True)).round() / 16
        return x * self.gain + self.bias


class Shortcut(nn.Sequential):
    def __init__(self, joins, *layers):
        super().__init__(*layers)
        self.joins = joins

    def forward(self, x):
        y = super().forward(x)
        return torch.cat([y, x], 1) if self.joins else x + y


def unit(rng, inputs, outputs, stride=1):
    """Activation, convolution and scaling."""
    size, dilation, signs = rng.choice([1, 3]), rng.choice([1, 1, 2]), rng.random() < 0.5
    padding, groups = (
        size // 2 * dilation,
        inputs if inputs == outputs and rng.random() < 0.3 else 1,
    )
    if signs:
        layers = [qnn.QuantIdentity(quant.SignedBinaryActPerTensorConst)]
    else:
        layers = [nn.ReLU()] * rng.randrange(2) + [
            fixed(rng.randrange(2, 6), 0.25, rng.random() < 0.5)
        ]
    layers += [nn.MaxPool2d(3, 1, 1)] * (rng.random() < 0.2)
    if padding and (signs or rng.random() < 0.3):
        layers, padding = [*layers, nn.ConstantPad2d(padding, -1 if signs else 0)], 0
    weights = WEIGHTS[rng.choice(list(WEIGHTS))]
    geometry = size, stride, padding, dilation, groups
    conv = qnn.QuantConv2d(inputs, outputs, *geometry, bias=False, weight_quant=weights)
    return [*layers, conv, Affine()]


def random_network(rng):
    layers, channels = [fixed(8, 1, signed=False), Affine()], 3
    for _ in range(4):
        outputs, kind = (
            rng.choice([channels, 1, 4, 7]),
            rng.choice(["plain", "add", "join", "pool"]),
        )
        if kind in ("add", "join"):
            outputs = channels if kind == "add" else outputs
            body = *unit(rng, channels, outputs), fixed(rng.choice([5, 7]), 1 / 16)
            layers += [fixed(7, 1 / 16), Shortcut(kind == "join", *body)]
            channels += outputs * (kind == "join")
        else:
            layers += unit(rng, channels, channels := outputs, rng.choice([1, 1, 2]))
            layers += [nn.MaxPool2d(2, ceil_mode=True)] * (kind == "pool")
    return nn.Sequential(*layers, fixed(8, 1 / 16))


@pytest.mark.parametrize("seed", range(12))
def test_the_layers_give_the_files_integers(saved, seed):
    rng, size = random.Random(seed), (19, 26)
    torch.manual_seed(seed)
    network = random_network(rng).eval().requires_grad_(False)
    network(255 * torch.rand(4, 3, *size))
    model = qonnx_file.load(saved(network, size))
    layers, image = lower(model), np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8)
    np.testing.assert_array_equal(layers.evaluate(image)[0], CpuNetwork(model).run(image)[0])
