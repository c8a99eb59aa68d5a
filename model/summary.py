"""A network's parameters, size and operations, counted as BiDet and IR-DC Net count them."""

from typing import NamedTuple

import torch
from torch import nn

from irdc.hw.driver.regions import POOLED
from irdc.model.networks.blueprint import Node
from irdc.model.networks.layers import Conv
from irdc.model.networks.model import DetectionModel
from irdc.model.quantisers.weights import Ternary

REAL_BITS = 32
WORD_BITS = 64  # A processor does this many XNORs in one operation.


class Summary(NamedTuple):
    parameters: int
    megabytes: float  # Of 2²⁰ bytes, with 32 bits for each parameter outside the blocks' filters
    macs: int  # Multiply-accumulates in a frame
    block_macs: int  # Those of the blocks
    mflops: float  # The others, and the blocks' at a discount, in millions


def _costs(network: DetectionModel, conv: Conv, node: Node) -> tuple[int, float]:
    """The bits of a block's weight, and the share of an operation that its multiply counts as."""
    if conv.quantiser is None:
        return REAL_BITS, 1
    bits = 2 if isinstance(conv.quantiser, Ternary) else getattr(conv.quantiser, "bit_width", 1)
    if network.recipe.is_float:
        return bits, 1 / 4
    both = bits + node.inputs[0].coding.kind.bits
    return bits, (1 if both == 2 else both) / WORD_BITS


@torch.no_grad()
def summarise(network: DetectionModel) -> Summary:
    macs: dict[nn.Module, int] = {}

    def count(conv: nn.Conv2d, _: object, output: torch.Tensor) -> None:
        macs[conv] = output.shape[1:].numel() * conv.weight[0].numel()

    convs = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
    hooks = [conv.register_forward_hook(count) for conv in convs]
    spec = network.eval().spec
    network(torch.zeros(0, 3, spec.height, spec.width))  # An empty batch gives the shapes.
    if spec.proposals:
        whole = set(macs)
        network.regions(torch.zeros(0, spec.heads[0].channels, POOLED, POOLED))
        macs |= {conv: macs[conv] * spec.proposals for conv in macs.keys() - whole}
    for hook in hooks:
        hook.remove()

    parameters = sum(parameter.numel() for parameter in network.parameters())
    total, blocks = sum(macs.values()), network.block_convs()
    size, operations = REAL_BITS * parameters, float(total)
    for node in network.blueprint.nodes:
        if (conv := blocks.get(node.name)) is not None:
            bits, share = _costs(network, conv, node)
            size -= (REAL_BITS - bits) * conv.weight.numel()
            operations -= (1 - share) * macs[conv]
    block_macs = sum(macs[conv] for conv in blocks.values())
    return Summary(parameters, size / 8 / 2**20, total, block_macs, operations / 1e6)
