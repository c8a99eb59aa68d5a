"""A FINN user's own Brevitas network, as QONNX: residual, with odd channels and a wide input.

Its weights are random. Usage: python network.py FILE.onnx
"""

import sys

import torch
from brevitas import nn as qnn
from brevitas import quant
from brevitas.export import export_qonnx
from torch import Tensor, nn

HEIGHT, WIDTH = 24, 40


def fixed(bits: int, top: float) -> qnn.QuantIdentity:
    return qnn.QuantIdentity(bit_width=bits, scaling_impl_type="const", scaling_init=top)


class Residual(nn.Module):
    """Both sides of the sum have one scale, and the bits are padded with -1."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        binary = quant.SignedBinaryWeightPerTensorConst
        self.shared = fixed(7, 4.0)
        self.body = nn.Sequential(
            qnn.QuantIdentity(quant.SignedBinaryActPerTensorConst),
            nn.ConstantPad2d(1, -1),
            qnn.QuantConv2d(channels, channels, 3, bias=False, weight_quant=binary),
            nn.BatchNorm2d(channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.shared(x)
        return x + self.shared(self.body(x))


def main(path: str) -> None:
    torch.manual_seed(0)
    network = nn.Sequential(
        qnn.QuantIdentity(quant.Uint8ActPerTensorFloat, scaling_impl_type="const", scaling_init=1),
        qnn.QuantConv2d(3, 13, 3, stride=2, padding=1),
        nn.BatchNorm2d(13),
        Residual(13),
        nn.MaxPool2d(3, 2, 1),
        qnn.QuantConv2d(13, 21, 1, weight_bit_width=4),
        nn.BatchNorm2d(21),
        Residual(21),
        qnn.QuantConv2d(21, 7, 1),
    )
    with torch.no_grad():
        for _ in range(40):  # In place of training, the batch norms see some noise.
            network(torch.rand(4, 3, HEIGHT, WIDTH))
    export_qonnx(network.eval(), torch.zeros(1, 3, HEIGHT, WIDTH), path, dynamo=False)


if __name__ == "__main__":
    main(sys.argv[1])
